/* Configuration files. inih splits the lines; we feed it, because it knows no line numbers, joins
 * indented lines to the one before, cuts long lines and says nothing of an empty section. */
#include <fcntl.h>
#include <ini.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/config/config.h"
#include "lib/kernel/file.h"

enum { MAX_FILE_BYTES = 256 << 10 };

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

struct parser {
    struct config *config;
    const char *next, *end;
    int line;
    struct site_match *match; /* the section being read, if it is a match */
    int match_line;
    int failed_line;
    struct error cause;
};

static void check(struct parser *parser, int result, int line)
{
    if (result < 0 && !parser->failed_line)
        parser->failed_line = line;
}

static void close_section(struct parser *parser)
{
    if (parser->match && !parser->match->path && !parser->failed_line)
        check(parser,
              error_set(&parser->cause, -EINVAL, "[match %s] has no path", parser->match->name),
              parser->match_line);
    parser->match = NULL;
}

static int open_section(struct parser *parser, const char *line)
{
    char kind[16] = "", name[WORD_SIZE] = "", bracket = 0;
    int used = 0;
    const char *end = strchr(line, ']');
    if (end && end[1 + strspn(end + 1, " \t")])
        return error_set(&parser->cause, -EINVAL, "text after the section's ]: start a new line");
    sscanf(line, "[ %15[A-Za-z] %n", kind, &used);
    if (strcasecmp(kind, "jobmem") == 0 && line[used] == ']')
        return 0;
    if (strcasecmp(kind, "match") != 0)
        return error_set(&parser->cause, -EINVAL,
                         "unknown section %s: there are [jobmem] and [match NAME]", line);
    if (sscanf(line + used, "%31[" NAME_LETTERS "] %c", name, &bracket) != 2 || bracket != ']')
        return error_set(&parser->cause, -EINVAL,
                         "write [match NAME], with a name of up to 31 letters, digits, - and _");
    if (parser->config->matches.count == CONFIG_MAX_MATCHES)
        return error_set(&parser->cause, -E2BIG, "more than %d match sections", CONFIG_MAX_MATCHES);
    parser->match = LIST_ADD(&parser->config->matches);
    if (!parser->match)
        return error_set(&parser->cause, -ENOMEM, "out of memory");
    TEXT_SET(parser->match->name, name);
    parser->match_line = parser->line;
    return 0;
}

/* Hands inih the next line without its indentation, comment or line end. */
static char *read_line(char *out, int out_size, void *stream)
{
    struct parser *parser = stream;
    if (parser->next == parser->end || parser->failed_line)
        return NULL;
    const char *start = parser->next, *end = start;
    while (end < parser->end && *end != '\n' && *end != '\r')
        end++;
    parser->next = end + (end < parser->end);
    if (end + 1 < parser->end && end[0] == '\r' && end[1] == '\n')
        parser->next++;
    parser->line++;

    while (start < end && (*start == ' ' || *start == '\t'))
        start++;
    size_t length = 0;
    for (; start + length < end; length++)
        if (strchr("#;", start[length]) && (!length || strchr(" \t", start[length - 1])))
            break;
    if (length + 2 > (size_t)out_size) {
        check(parser,
              error_set(&parser->cause, -E2BIG, "the line is longer than %d bytes", out_size - 2),
              parser->line);
        return NULL;
    }
    memcpy(out, start, length);
    out[length] = '\0';
    if (*out == '[') {
        close_section(parser);
        if (!parser->failed_line)
            check(parser, open_section(parser, out), parser->line);
        *out = '\0';
    }
    return out;
}

static int set_match_key(struct parser *parser, const char *key, const char *value)
{
    struct site_match *match = parser->match;
    if (strcasecmp(key, "path") != 0)
        return error_set(&parser->cause, -EINVAL,
                         "unknown key '%s' in [match %s]: general keys go first, or under [jobmem]",
                         key, match->name);
    if (match->path)
        return error_set(&parser->cause, -EINVAL, "a second path: give it a section of its own");
    if (text_after(value, "/") || text_after(value, "^/"))
        return error_set(&parser->cause, -EINVAL,
                         "path: cgroup paths are matched below the mount, with no leading slash");
    if (strstr(value, "\\d") && !strstr(value, "\\\\d"))
        return error_set(&parser->cause, -EINVAL,
                         "path: a POSIX regular expression has no \\d: write [0-9]");
    AUTO_FREE regex_t *pattern = malloc(sizeof *pattern);
    int result = pattern ? regcomp(pattern, value, REG_EXTENDED) : REG_ESPACE;
    if (result != 0) {
        char reason[128];
        regerror(result, pattern, reason, sizeof reason);
        return error_set(&parser->cause, -EINVAL, "path: %s", reason);
    }
    match->path = pattern;
    pattern = NULL;
    if (match->path->re_nsub == 0)
        return error_set(&parser->cause, -EINVAL, "path: needs a (group) around the job's id");
    return 0;
}

static int take_pair(void *user, const char *section, const char *key, const char *quoted)
{
    (void)section;
    struct parser *parser = user;
    char value[INI_MAX_LINE];
    size_t length = strlen(quoted);
    bool has_quotes = *quoted == '"' || *quoted == '\'';
    if (has_quotes && (length < 2 || quoted[length - 1] != *quoted)) {
        check(parser,
              error_set(&parser->cause, -EINVAL,
                        "%s: the quote is not closed (a # or ; after a space starts a comment)",
                        key),
              parser->line);
        return 1;
    }
    snprintf(value, sizeof value, "%.*s", (int)length - 2 * has_quotes, quoted + has_quotes);

    int result = parser->match ? set_match_key(parser, key, value)
                               : config_set(parser->config, key, value, &parser->cause);
    bool is_path = strcasecmp(key, "socket") == 0 || strcasestr(key, "_dir");
    if (result == 0 && is_path && *value && *value != '/')
        result = error_set(&parser->cause, -EINVAL, "%s: '%s' is not an absolute path", key, value);
    check(parser, result, parser->line);
    return 1;
}

int config_parse(struct config *config, const char *name, const char *text, size_t length,
                 struct error *error)
{
    if (memchr(text, '\0', length))
        return error_set(error, -EINVAL, "%s: holds NUL bytes: save it as UTF-8, not UTF-16", name);
    AUTO_FREE char *plain = strndup(text, length);
    if (!plain)
        return error_set(error, -ENOMEM, "%s: out of memory", name);
    /* Text that was copied from a web page has no-break spaces. */
    for (char *at = plain; (at = strstr(at, "\xc2\xa0"));)
        at = mempcpy(at, "  ", 2);
    struct parser parser = {.config = config, .next = plain, .end = plain + length};
    if (text_after(plain, "\xef\xbb\xbf"))
        parser.next += 3;

    int bad_line = ini_parse_stream(read_line, &parser, take_pair, &parser);
    if (bad_line)
        return error_set(error, -EINVAL, "%s:%d: expected 'key = value'", name, bad_line);
    close_section(&parser);
    if (parser.failed_line)
        return error_set(error, -EINVAL, "%s:%d: %s", name, parser.failed_line, parser.cause.text);
    return 0;
}

static int load_file(struct config *config, const char *path, struct error *error)
{
    AUTO_FREE char *text = NULL;
    ssize_t length = file_read_all(AT_FDCWD, path, MAX_FILE_BYTES, &text);
    if (length == -EFBIG)
        return error_set(error, -EFBIG, "%s: larger than %d KiB", path, MAX_FILE_BYTES >> 10);
    if (length < 0)
        return error_set(error, (int)length, "%s: %s", path, strerror((int)-length));
    return config_parse(config, path, text, (size_t)length, error);
}

static int is_conf_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && text_ends_with(entry->d_name, ".conf");
}

/* Not alphasort: the CLI has a locale, and must read the files in the daemon's order. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int load_directory(struct config *config, const char *directory, struct error *error)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_conf_file, by_name), result = 0;
    if (count < 0 && errno != ENOENT)
        return error_set(error, -errno, "%s: %s", directory, strerror(errno));
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", directory, entries[i]->d_name);
        free(entries[i]);
        if (result == 0)
            result = load_file(config, path, error);
    }
    return result;
}

int config_load(struct config *config, const char *path, struct error *error)
{
    int result = load_file(config, path ? path : DEFAULT_CONFIG, error);
    if (result < 0 && (path || result != -ENOENT))
        return result;
    *error->text = '\0';

    char copy[PATH_MAX], directory[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path ? path : DEFAULT_CONFIG);
    snprintf(directory, sizeof directory, "%s/conf.d", dirname(copy));
    return load_directory(config, directory, error);
}
