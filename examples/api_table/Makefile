# make && ./app && LD_PRELOAD=./libhijack.so ./app
CFLAGS ?= -O2 -Wall -Wextra
COMPILE = $(CC) $(CFLAGS) $(shell pkg-config --cflags grapnel) -fvisibility=hidden $(LDFLAGS) $< -o $@
LIBRARY = -shared -fPIC -Wl,-Bsymbolic
NEARBY = -L. -Wl,-rpath,'$$ORIGIN'

all: app libhijack.so

libacme-backend.so: backend.c acme.h
	$(COMPILE) $(LIBRARY)
libacme.so: front.c libacme-backend.so
	$(COMPILE) $(LIBRARY) $(NEARBY) -lacme-backend
libhijack.so: hijack.c acme.h
	$(COMPILE) $(LIBRARY)
app: app.c libacme.so
	$(COMPILE) $(NEARBY) -lacme -lacme-backend
