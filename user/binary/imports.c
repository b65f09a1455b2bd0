#include "binary/imports.h"

#include "binary/internal.h"

void imports_free(struct imports *imports)
{
	(void)imports;
}
uint32_t binary_import_count(struct binary *binary)
{
	(void)binary;
	return 0;
}
const char *binary_import_name(struct binary *binary, uint32_t import)
{
	(void)binary;
	(void)import;
	return "";
}
const char *binary_import_library(struct binary *binary, uint32_t import)
{
	(void)binary;
	(void)import;
	return "";
}
uint32_t binary_import_named(struct binary *binary, const char *name)
{
	(void)binary;
	(void)name;
	return NO_ID;
}
bool binary_uses_ptrace(const struct binary *binary)
{
	(void)binary;
	return false;
}
bool binary_may_add_code(const struct binary *binary)
{
	(void)binary;
	return false;
}
