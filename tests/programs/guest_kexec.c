/* Runs in a guest. Usage: KERNEL INITRAMFS PARAMETERS. Loads the kernel that takes over after a panic. */
#include <fcntl.h>
#include <linux/kexec.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    if (count == 4 && syscall(SYS_kexec_file_load, open(arguments[1], O_RDONLY), open(arguments[2], O_RDONLY),
                              strlen(arguments[3]) + 1, arguments[3], KEXEC_FILE_ON_CRASH) == 0)
        return 0;
    perror("kexec_file_load");
    return 1;
}
