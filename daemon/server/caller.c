#include "daemon/server/caller.h"

#include <sys/socket.h>

#include "daemon/admin_group.h"
#include "lib/base/cleanup.h"

static bool in_group(int fd, gid_t primary, int64_t wanted)
{
    socklen_t size = 0;
    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    AUTO_FREE gid_t *groups = malloc(size + 1);
    if (!groups || getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        size = 0;
    bool member = primary == wanted;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        member |= groups[i] == wanted;
    return member;
}

bool caller_identify(const struct parts *parts, int fd, struct caller *caller)
{
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        return false;
    int64_t admin_gid = admin_group_gid(parts->admin_group);
    caller->uid = peer.uid;
    caller->is_trusted = peer.uid == 0 || peer.uid == geteuid();
    caller->is_admin =
        caller->is_trusted || (known(admin_gid) && in_group(fd, peer.gid, admin_gid));
    caller->sees_all = caller->is_admin || parts->settings->config.visibility == VISIBILITY_ALL;
    return true;
}

bool caller_sees(const struct caller *caller, const struct record *record)
{
    return caller->sees_all || record->uid == caller->uid;
}
