// Hazard: code that reads its own return address: __builtin_return_address, backtrace, and
// dlsym(RTLD_NEXT) reached by a tail call. It must see the real caller.
// build: gcc -O2 -g -rdynamic -o "$OUT" "$SRC" -ldl
// edges: main>probe=10 probe>who_called=10 probe>trace=10 probe>find_next=10 probe>inside=20 trace>inside=10
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>
#define FN __attribute__((noipa))

FN int inside(void *address, const char *name)
{
	Dl_info info;
	return dladdr(address, &info) && info.dli_sname && !strcmp(info.dli_sname, name);
}

FN void *who_called(void)
{
	return __builtin_return_address(0);
}
FN void *find_next(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

FN int trace(void)
{
	void *frames[3] = { 0 }; // trace, probe, main
	backtrace(frames, 3);
	return inside(frames[2], "main");
}

FN int probe(void)
{ // one bit per failure
	int bad = !inside(who_called(), "probe");
	bad |= !trace() << 1;
	bad |= !inside(find_next("qsort"), "qsort") << 2;
	return bad;
}

int main(void)
{
	int bad = 0;
	for (int i = 0; i < 10; i++)
		bad |= probe();
	if (bad)
		return fprintf(stderr, "failed checks: %#x\n", bad), 1;
	puts("ok");
}
