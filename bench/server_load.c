/* Usage: server_load SOCKET REQUEST SECONDS. Sends one line again and again, 16 at a time, to a server that answers
 * each with one line, and prints the answers per second. */
#include "clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    BATCH = 16
};

int main(int argument_count, char **arguments)
{
    if (argument_count != 4)
        return 2;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", arguments[1]);
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(server, (struct sockaddr *)&address, sizeof address) != 0)
        return 1;
    char requests[BATCH * 64];
    size_t size = 0;
    for (int i = 0; i < BATCH; i++)
        size += (size_t)snprintf(requests + size, sizeof requests - size, "%.60s\r\n", arguments[2]);

    long answers = 0;
    double start = now();
    for (double end = start + strtod(arguments[3], NULL) * 1e9; now() < end;) {
        if (write(server, requests, size) != (ssize_t)size)
            return 1;
        for (long goal = answers + BATCH; answers < goal;) {
            char bytes[4096];
            ssize_t count = read(server, bytes, sizeof bytes);
            if (count <= 0)
                return 1;
            while (count-- > 0)
                answers += bytes[count] == '\n';
        }
    }
    printf("%f\n", (double)answers * 1e9 / (now() - start));
    return 0;
}
