/* The signal witness (see witness.h). It is a program of its own, and not a fork, so that `killall grapnel` and
 * `pidof grapnel` pass it over. It starts with every signal blocked, and ends when grapnel does. */
#include <signal.h>
#include <unistd.h>

int main(void)
{
    for (unsigned char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, byte);
        byte = sigtimedwait(&asked, NULL, &(struct timespec){0}) > 0;
        if (write(STDIN_FILENO, &byte, 1) != 1)
            break;
    }
    return 0;
}
