#include "outside/target/remote/files.h"

#include "core/base/system.h"
#include "core/base/text.h"

#include <limits.h>
#include <stdio.h>

enum {
    MAX_FILE = 1 << 30,
    MAX_FILE_MS = 60000,
    MAX_PATH = 2048
};

/* From "FRESULT"; -1 for a failure. */
static long result_of(enum grapnel_status status, const char *reply)
{
    return status == GRAPNEL_OK && reply[0] == 'F' ? strtol(reply + 1, NULL, 16) : -1;
}

static long open_file(struct stub *stub, const char *path)
{
    char hex[2 * MAX_PATH + 1] = "";
    for (size_t i = 0; path[i] && i < MAX_PATH; i++)
        snprintf(hex + 2 * i, 3, "%02x", (uint8_t)path[i]);
    const char *reply = NULL;
    enum grapnel_status status = stub_request(stub, &reply, NULL, "vFile:open:%s,0,0", hex);
    return result_of(status, reply);
}

static bool copy_file(struct stub *stub, long fd, FILE *into)
{
    uint64_t deadline = system_milliseconds() + MAX_FILE_MS;
    for (size_t offset = 0; offset < MAX_FILE && system_milliseconds() < deadline;) {
        const char *reply = NULL;
        enum grapnel_status status =
            stub_request(stub, &reply, NULL, "vFile:pread:%lx,%zx,%zx", (unsigned long)fd, stub->packet_size, offset);
        long count = result_of(status, reply);
        const char *data = strchr(reply, ';');
        if (count <= 0 || !data || (size_t)count != stub->link.packet.count - (size_t)(data + 1 - reply))
            return count == 0;
        offset += (size_t)count;
        if (fwrite(data + 1, (size_t)count, 1, into) != 1)
            break;
    }
    return false;
}

char *stub_read_file(struct stub *stub, const char *path, size_t *size)
{
    long fd = open_file(stub, path);
    if (fd < 0)
        return NULL;
    char *bytes = NULL;
    FILE *stream = open_memstream(&bytes, size);
    bool is_whole = stream && copy_file(stub, fd, stream);
    is_whole &= stream && fclose(stream) == 0;
    const char *reply = NULL;
    stub_request(stub, &reply, NULL, "vFile:close:%lx", (unsigned long)fd);
    if (is_whole)
        return bytes;
    free(bytes);
    return NULL;
}
