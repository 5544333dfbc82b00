/* Built with two values of FRAME_SIZE: the same code at the same offsets, with different unwind rules. */
void call_back(void (*callback)(void));

void call_back(void (*callback)(void))
{
    char frame[FRAME_SIZE];
    callback();
    __asm__ volatile("" : : "r"(frame) : "memory");
}
