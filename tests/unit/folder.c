#include "folder.h"

#include "base/alloc.h"

#include <ftw.h>

int enter_new_folder(void **state)
{
	char *folder = xstrdup("/tmp/fprofbpf-XXXXXX");

	*state = folder;
	return !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int remove_folder(void **state)
{
	CLEANUP(freep) char *folder = *state;

	return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
