#include "binary/stand_in.h"

#include <dwarf.h>
#include <string.h>

#include "binary/internal.h"

#define MAX_SECTIONS 8
#define MAX_UNWIND_SIZE (256U << 20)
#define MAX_NOTE_SIZE 65536
#define ALIGNMENT 8
#define NAMES "\0.eh_frame"
#define EH_FRAME_NAME 1 /* its offset in NAMES */

/* The start of .eh_frame_hdr, in the one encoding that linkers use. */
struct unwind_header {
	uint8_t version, pointer_encoding, count_encoding, table_encoding;
	int32_t pointer;
};

/* The contents of the sections follow. */
struct image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[MAX_SECTIONS];
	char names[sizeof(NAMES)];
};

/* Nothing gives its size, so it reaches to the end of its segment. Empty if there is none. */
static struct segment find_unwind_table(const struct binary *binary)
{
	struct unwind_header header;
	uint64_t address;

	if (!binary->unwind_header ||
	    binary_read_some(binary, binary->unwind_header, &header, sizeof(header)) !=
		    sizeof(header) ||
	    header.version != 1 || header.pointer_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return (struct segment){};
	address = binary->unwind_header + offsetof(struct unwind_header, pointer) + header.pointer;
	ARRAY_FOREACH(segment, binary->loaded) {
		uint64_t skipped = address - segment->address;

		if (skipped < segment->size)
			return (struct segment){ address, segment->offset + skipped,
						 MIN(segment->size - skipped, MAX_UNWIND_SIZE) };
	}
	return (struct segment){};
}

bool stand_in_is_needless(const struct binary *binary)
{
	struct segment table = find_unwind_table(binary);
	GElf_Shdr header;

	return !table.size || (binary_section_named(binary, ".eh_frame", &header) &&
			       header.sh_addr == table.address && header.sh_offset == table.offset);
}

static void add_section(struct image *image, size_t *size, Elf64_Shdr section)
{
	if (!section.sh_size || image->header.e_shnum == MAX_SECTIONS)
		return;
	section.sh_offset = *size;
	image->sections[image->header.e_shnum++] = section;
	*size += roundup(section.sh_size, ALIGNMENT);
}

Elf *stand_in_open(const struct binary *binary, char **ret_image)
{
	struct segment table = find_unwind_table(binary);
	struct image image = { .header = binary->header, .names = NAMES };
	size_t size = sizeof(image);
	char *bytes;

	image.header.e_phoff = image.header.e_phnum = 0;
	image.header.e_shoff = offsetof(struct image, sections);
	image.header.e_shentsize = sizeof(Elf64_Shdr);
	image.header.e_shstrndx = 1;
	image.header.e_shnum = 2;
	image.sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					  .sh_offset = offsetof(struct image, names),
					  .sh_size = sizeof(NAMES) };
	add_section(&image, &size,
		    (Elf64_Shdr){ .sh_name = EH_FRAME_NAME,
				  .sh_type = SHT_PROGBITS,
				  .sh_addr = table.address,
				  .sh_size = table.size });
	ARRAY_FOREACH(note, binary->notes)
		add_section(&image, &size,
			    (Elf64_Shdr){ .sh_type = SHT_NOTE,
					  .sh_addr = note->address,
					  .sh_size = MIN(note->size, MAX_NOTE_SIZE) });

	bytes = xcalloc(size, 1);
	memcpy(bytes, &image, sizeof(image));
	for (int i = 2; i < image.header.e_shnum; i++)
		binary_read_some(binary, image.sections[i].sh_addr,
				 bytes + image.sections[i].sh_offset, image.sections[i].sh_size);
	*ret_image = bytes;
	elf_version(EV_CURRENT);
	return elf_memory(bytes, size);
}
