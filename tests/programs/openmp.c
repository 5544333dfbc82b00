/* A team of four: three threads that the runtime keeps. */
int main(void)
{
    int members = 0;
#pragma omp parallel num_threads(4) reduction(+ : members)
    members++;
    return members != 4;
}
