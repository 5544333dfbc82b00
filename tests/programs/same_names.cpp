// Two classes whose methods have the same names. With an argument, the second leaks a thread in place of the first.
#include <thread>
#include <unistd.h>

namespace store
{
struct Cache {
    void start()
    {
        std::thread(pause).detach();
    }
};

struct Uploader {
    void start()
    {
        std::thread(pause).detach();
    }
};

static void open(bool uploads)
{
    uploads ? Uploader().start() : Cache().start();
}
} // namespace store

int main(int count, char **)
{
    store::open(count > 1);
}
