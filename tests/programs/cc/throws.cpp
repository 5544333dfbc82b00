/* Leaves functions by every kind of exception path. */
#include <cstdio>

namespace shop
{
struct Guard {
    ~Guard()
    {
        std::puts("unwound");
    }
};

int fail(int code)
{
    if (code)
        throw code;
    return 5;
}

int bare(int code)
{
    return fail(code);
}

int guarded(int code)
{
    Guard guard;
    return bare(code);
}

int picky(int code)
{
    try {
        return guarded(code);
    } catch (double) {
        return -1;
    }
}
} // namespace shop

int main()
{
    shop::picky(0);
    try {
        shop::picky(3);
    } catch (int code) {
        return code != 3;
    }
    return 1;
}
