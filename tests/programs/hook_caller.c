/* A library that calls hook_definer.c, in one way or, with BY_POINTER, in another. */
int answer(int value);
int chosen(int value);
int ask(void);
int ask_chosen(void);

int seen_by_constructor;

#ifdef BY_POINTER
int (*volatile pointer)(int) = answer;
#define answer pointer
#endif

int ask(void)
{
    return answer(0);
}

int ask_chosen(void)
{
    return chosen(0);
}

#ifdef WITH_CONSTRUCTOR
__attribute__((constructor)) static void start(void)
{
    seen_by_constructor = ask();
}
#endif
