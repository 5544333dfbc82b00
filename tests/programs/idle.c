/* Says "ready", and waits for the end of stdin. Any C library builds it. */
#include <unistd.h>

int main(void)
{
    char byte;
    return write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) != 0;
}
