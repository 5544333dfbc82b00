# make && grapnel why ./libhijack.so -- ./app && grapnel preload ./libhijack.so -- ./app
CFLAGS ?= -O2 -g -Wall -Wextra

all: app libhijack.so

libacme.so: acme.c acme.h
	$(CC) $(CFLAGS) -shared -fPIC -fno-inline -Wl,-Bsymbolic $< -o $@
libhijack.so: hijack.c acme.h
	$(CC) $(CFLAGS) -shared -fPIC $< -o $@
app: app.c libacme.so
	$(CC) $(CFLAGS) $< -o $@ -L. -lacme -Wl,-rpath,'$$ORIGIN'
