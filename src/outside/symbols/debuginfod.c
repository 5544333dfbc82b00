#include "outside/symbols/debuginfod.h"

#include "outside/support/files.h"
#include "outside/support/optional_library.h"

#include <elfutils/debuginfod.h>
#include <errno.h>

char *debuginfod_fetch(const struct build_id *build_id, struct warnings *warnings)
{
    const char *servers = secure_getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !servers[strspn(servers, " ")] || !build_id->hex[0])
        return NULL;
    /* Never closed: its TLS libraries cannot be unloaded. */
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        warnings_add(warnings, "DEBUGINFOD_URLS is set, but %s\ninstall libdebuginfod", dlerror());
        return NULL;
    }
    debuginfod_client *client = FUNCTION_IN(library, debuginfod_begin)();
    if (!allocated(warnings, client))
        return NULL;
    char *path = NULL;
    AUTO_CLOSE int fd =
        FUNCTION_IN(library, debuginfod_find_debuginfo)(client, (const unsigned char *)build_id->hex, 0, &path);
    FUNCTION_IN(library, debuginfod_end)(client);
    if (fd < 0 && fd != -ENOENT)
        warnings_add(warnings, "debuginfod cannot fetch build %s: %s\ncheck DEBUGINFOD_URLS", build_id->hex,
                     strerror(-fd));
    return fd >= 0 ? path : NULL;
}
