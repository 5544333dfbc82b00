/* A small library for the fuzzers that read ELF to start from: imports, a switch, and references to its own exports. */
int imported(int number);
int loaded(int number);
_Noreturn void abort(void);
int exported(int number);
int call_back(int number);

__attribute__((noinline)) int exported(int number)
{
    int (*function)(int) = loaded;
    __asm__("" : "+r"(function));
    switch (number) {
    case 0:
        return imported(7) + 1;
    case 1:
        return function(2) + function(3);
    case 2:
        return imported(imported(number));
    case 3:
        abort();
    case 4:
        return 9 * imported(1);
    default:
        return 0;
    }
}

int (*pointer)(int) = exported;

int call_back(int number)
{
    return exported(number) + 1;
}
