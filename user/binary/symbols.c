#include "binary/symbols.h"

#include <string.h>

#include "binary/internal.h"

#define RELOCATIONS_PER_READ 1024

static const uint32_t table_types[] = { SHT_SYMTAB, SHT_DYNSYM };

struct table {
	Elf *elf;
	Elf_Data *data; /* NULL if the file has no such table */
	size_t strings;
};

static struct table open_table(const struct binary *binary, uint32_t type)
{
	GElf_Shdr header = {};
	Elf_Scn *section = binary_section_typed(binary, type, &header);

	return (struct table){ binary->elf, elf_getdata(section, NULL), header.sh_link };
}

static const char *name_of(const struct table *table, const GElf_Sym *symbol)
{
	char *name = elf_strptr(table->elf, table->strings, symbol->st_name);

	if (!name)
		return "";
	/* The strings are libelf's private copy, so the version can be cut off in place. */
	*strchrnul(name, '@') = '\0';
	return name;
}

static bool is_function(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	return COMPARE(strspn(a->name, "_"), strspn(b->name, "_")) ?: COMPARE(a->order, b->order);
}

static void read_table(const struct binary *binary, const struct table *table, symbol_array *ret)
{
	uint32_t source = 1;
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(table->data, i, &entry); i++) {
		int binding = GELF_ST_BIND(entry.st_info);
		struct symbol symbol = { .address = entry.st_value, .order = ret->count };

		if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
			source++;
		if (!is_function(&entry) || entry.st_shndx == SHN_UNDEF ||
		    !binary_is_code(binary, entry.st_value, 1) ||
		    binary_is_stub(binary, entry.st_value))
			continue;
		symbol.name = name_of(table, &entry);
		if (binary_is_code(binary, entry.st_value, entry.st_size))
			symbol.size = MIN(entry.st_size, UINT32_MAX);
		symbol.source = binding == STB_LOCAL ? source : 0;
		symbol.rank = binding == STB_LOCAL  ? RANK_LOCAL
			      : binding == STB_WEAK ? RANK_WEAK
						    : RANK_GLOBAL;
		if (symbol.name[0])
			ARRAY_PUSH(*ret, symbol);
	}
}

void symbols_read_functions(const struct binary *binary, symbol_array *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(table_types); i++) {
		struct table table = open_table(binary, table_types[i]);

		read_table(binary, &table, ret);
	}
	ARRAY_SORT(*ret, compare_symbols);
}

bool symbols_any(const struct binary *binary, bool (*test)(const char *name))
{
	for (size_t i = 0; i < ARRAY_SIZE(table_types); i++) {
		struct table table = open_table(binary, table_types[i]);
		GElf_Sym entry;

		for (int j = 0; gelf_getsym(table.data, j, &entry); j++) {
			if ((is_function(&entry) || entry.st_shndx == SHN_UNDEF) &&
			    test(name_of(&table, &entry)))
				return true;
		}
	}
	return false;
}

static void add_got_slot(const struct table *table, const Elf64_Rela *relocation,
			 got_slot_array *slots)
{
	uint32_t type = ELF64_R_TYPE(relocation->r_info);
	GElf_Sym entry;
	bool defined;

	if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
	    !gelf_getsym(table->data, (int)ELF64_R_SYM(relocation->r_info), &entry))
		return;
	/* An IFUNC symbol names the resolver, which is not where the slot will lead. */
	defined = entry.st_shndx != SHN_UNDEF && GELF_ST_TYPE(entry.st_info) == STT_FUNC;
	ARRAY_PUSH(*slots, (struct got_slot){ relocation->r_offset, name_of(table, &entry),
					      defined ? entry.st_value : 0 });
}

/* Read in pieces, because libelf would keep megabytes of relocations that are of no use here. */
static void read_relocations(const struct binary *binary, const struct table *table,
			     const GElf_Shdr *section, got_slot_array *slots)
{
	Elf64_Rela piece[RELOCATIONS_PER_READ];

	for (uint64_t done = 0; done < section->sh_size; done += sizeof(piece)) {
		ssize_t size = pread(binary->fd, piece, MIN(sizeof(piece), section->sh_size - done),
				     (off_t)(section->sh_offset + done));

		if (size <= 0)
			return;
		for (size_t i = 0; i < size / sizeof(*piece); i++)
			add_got_slot(table, &piece[i], slots);
	}
}

void symbols_read_got(const struct binary *binary, got_slot_array *ret)
{
	static const char *const sections[] = { ".rela.dyn", ".rela.plt" };
	struct table table = open_table(binary, SHT_DYNSYM);
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (binary_section_named(binary, sections[i], &header))
			read_relocations(binary, &table, &header, ret);
	}
}
