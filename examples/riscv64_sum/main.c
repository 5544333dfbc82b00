/* Calls the sum that build_sum made, and supplies the callees of its rules. */
#include <stdio.h>

int sum(int a, int b);
void on_add(const char *function, int a, int b);
void on_machine_add(int number);

void on_add(const char *function, int a, int b)
{
    printf("%s adds %d and %d\n", function, a, b);
}

void on_machine_add(int number)
{
    printf("after addw: %d\n", number);
}

int main(void)
{
    printf("sum(2, 3) = %d\n", sum(2, 3));
    return 0;
}
