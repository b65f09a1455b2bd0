/* CPython from its static library, which has the symbols that Debian's program lacks. */
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
	return Py_BytesMain(argc, argv);
}
