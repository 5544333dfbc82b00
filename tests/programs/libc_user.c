/* Uses libc in the one way that its argument names. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    const char *way = arguments[count - 1];
    char buffer[8];
    struct stat status;
    if (!strcmp(way, "open"))
        return open("/dev/null", O_RDONLY) < 0;
    if (!strcmp(way, "fopen"))
        return !fopen("/dev/null", "r"); /* line: fopen */
    if (!strcmp(way, "read"))
        return read(STDIN_FILENO, buffer, (size_t)count) < 0;
    if (!strcmp(way, "stat"))
        return stat("X/dev/null", &status) != 0;
    return puts("hello") < 0;
}
