#include "daemon/server/reply.h"

#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/record/protocol.h"

json_t *reply_ok(json_t *members)
{
    json_t *reply = json_pack("{si sb}", "protocol", PROTOCOL_VERSION, "ok", true);
    int result = json_object_update(reply, members);
    json_decref(members);
    if (result == 0)
        return reply;
    json_decref(reply);
    return reply_error("failed", "the daemon is out of memory");
}

json_t *reply_error(const char *code, const char *format, ...)
{
    char raw[1024], message[sizeof raw];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    TEXT_SET(message, raw);
    return json_pack("{si sb ss ss}", "protocol", PROTOCOL_VERSION, "ok", false, "error", code,
                     "message", message);
}

char *reply_line(json_t *reply, size_t *length)
{
    char *text = reply ? json_dumps(reply, JSON_COMPACT) : NULL;
    json_decref(reply);
    *length = text ? strlen(text) + 1 : 0;
    if (text)
        text[*length - 1] = '\n';
    return text;
}

void reply_send_short(int fd, json_t *reply)
{
    size_t length;
    AUTO_FREE char *line = reply_line(reply, &length);
    if (line)
        send(fd, line, length, MSG_NOSIGNAL);
}
