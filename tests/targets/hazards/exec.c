// Hazard: the process executes itself twice with frames open. The pid stays, the stack and
// load address change; frames of the old image must not become callers in the new one.
// build: gcc -O2 -g -o "$OUT" "$SRC"
// edges: *>main=3 main>work=30 main>restart=2 restart>replace=4 restart>work=2
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define FN __attribute__((noipa))

FN int work(int x)
{
	return x + 1;
}

FN int replace(const char *path, int total)
{
	char text[16];
	snprintf(text, sizeof text, "%d", total);
	return execl(path, path, text, (char *)NULL);
}

FN int restart(const char *path, int total)
{
	if (replace("", total) != -1)
		return 3; // a failed exec must reset nothing
	return replace(path, work(total)) + 5;
}

int main(int argc, char **argv)
{
	static char self[4096];
	int total = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
	if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
		return 2;
	for (int i = 0; i < 10; i++)
		total = work(total);
	if (total < 30)
		return restart(self, total);
	if (total != 32)
		return 1;
	puts("ok");
}
