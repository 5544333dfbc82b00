/* Runs a script in Duktape, a JavaScript engine of 100,000 lines, and prints its value. */
#include <duktape.h>
#include <stdio.h>

static const char script[] =
    "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
    "var numbers = [];"
    "for (var i = 1; i < 40; i++) numbers.push(Math.sqrt(i * 7919 % 101) / 3);"
    "numbers.sort(function (a, b) { return a - b; });"
    "var caught; try { null.x; } catch (e) { caught = e.name; }"
    "JSON.stringify([fib(12), numbers, caught, 'a1b22c333'.replace(/\\d+/g, function (m) { return m.length; }),"
    "                JSON.parse('{\"k\": [1e21, 0.1]}'), Duktape.enc('base64', 'grapnel'), new Date(1e12)]);";

int main(void)
{
    duk_context *context = duk_create_heap_default();
    int status = duk_peval_string(context, script);
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return status;
}
