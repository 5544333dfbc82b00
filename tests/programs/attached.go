// Says "ready", and has C leak a thread for each line of input.
package main

/*
#include <pthread.h>
#include <unistd.h>

static void *stay(void *unused) { for (;;) pause(); return unused; }
static void leak(void) { pthread_t thread; pthread_create(&thread, NULL, stay, NULL); }
*/
import "C"

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
)

func main() {
	fmt.Println("ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		C.leak()
		runtime.GC()
		fmt.Println(0)
	}
}
