/* libdw splits .eh_frame into entries, but leaves their encoded pointers to us. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "binary/internal.h"

#define ENCODING_FORMAT 0x0f
#define ENCODING_BASE 0x70
#define MAX_FDE_SIZE (64U << 20)

/* Reads past the end give 0 and set @failed. */
struct cursor {
	const uint8_t *at, *end;
	uint64_t bias; /* a byte's address in the file, less its address here */
	bool failed;
};

struct cie {
	uint8_t address_encoding, lsda_encoding;
	bool sized_augmentation, signal_frame;
};

static uint64_t read_fixed(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	if (cursor->end - cursor->at < (ptrdiff_t)size) {
		cursor->failed = true;
		return 0;
	}
	memcpy(&value, cursor->at, size);
	cursor->at += size;
	return value;
}

static uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint64_t byte = read_fixed(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	cursor->failed = true;
	return 0;
}

static uint64_t read_number(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return read_fixed(cursor, 8);
	case DW_EH_PE_udata4:
		return read_fixed(cursor, 4);
	case DW_EH_PE_sdata4:
		return (int32_t)read_fixed(cursor, 4);
	case DW_EH_PE_udata2:
		return read_fixed(cursor, 2);
	case DW_EH_PE_sdata2:
		return (int16_t)read_fixed(cursor, 2);
	case DW_EH_PE_uleb128:
		return read_leb128(cursor, false);
	case DW_EH_PE_sleb128:
		return read_leb128(cursor, true);
	default:
		cursor->failed = true;
		return 0;
	}
}

static uint64_t read_pointer(struct cursor *cursor, uint8_t encoding)
{
	uint64_t place = (uintptr_t)cursor->at + cursor->bias;
	uint64_t value = read_number(cursor, encoding);

	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		return value ? place + value : 0;
	if (encoding & ENCODING_BASE)
		cursor->failed = true;
	return value;
}

static bool read_cie(const struct binary *binary, Elf_Data *data, Dwarf_Off offset, struct cie *ret)
{
	struct cursor cursor = {};
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (dwarf_next_cfi(binary->header.e_ident, data, true, offset, &next, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return false;
	*ret = (struct cie){ .lsda_encoding = DW_EH_PE_omit };
	if (entry.cie.augmentation[0] != 'z')
		return !entry.cie.augmentation[0];

	ret->sized_augmentation = true;
	cursor.at = entry.cie.augmentation_data;
	cursor.end = cursor.at + entry.cie.augmentation_data_size;
	for (const char *letter = entry.cie.augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			ret->address_encoding = read_fixed(&cursor, 1);
		else if (*letter == 'L')
			ret->lsda_encoding = read_fixed(&cursor, 1);
		else if (*letter == 'P')
			read_number(&cursor, read_fixed(&cursor, 1));
		else if (*letter == 'S')
			ret->signal_frame = true;
		else
			return false;
	}
	return !cursor.failed;
}

static bool read_fde(struct cursor cursor, const struct cie *cie, struct fde *ret)
{
	uint64_t start = read_pointer(&cursor, cie->address_encoding);
	uint64_t size = read_number(&cursor, cie->address_encoding);

	*ret = (struct fde){ .start = start,
			     .size = size,
			     .function = NO_ID,
			     .next_part = NO_ID,
			     .signal_frame = cie->signal_frame };
	if (cie->sized_augmentation && read_leb128(&cursor, false) &&
	    cie->lsda_encoding != DW_EH_PE_omit)
		ret->lsda = read_pointer(&cursor, cie->lsda_encoding);
	return !cursor.failed && size && size <= MAX_FDE_SIZE;
}

static int compare_fdes(const void *left, const void *right)
{
	const struct fde *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->size, b->size);
}

static void drop_overlaps(fde_array *fdes)
{
	uint64_t end = 0;
	size_t kept = 0;

	ARRAY_FOREACH(fde, *fdes) {
		if (fde->start < end)
			continue;
		end = fde->start + fde->size;
		fdes->items[kept++] = *fde;
	}
	fdes->count = kept;
}

void eh_frame_index(const struct binary *binary, fde_array *ret)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(binary_section_named(binary, ".eh_frame", &header), NULL);
	Dwarf_Off next, cie_offset = UINT64_MAX;
	bool cie_is_valid = false;
	Dwarf_CFI_Entry entry;
	uint64_t previous = 0;
	struct cie cie = {};

	if (!data || !data->d_buf)
		return;
	for (Dwarf_Off offset = 0;
	     !dwarf_next_cfi(binary->header.e_ident, data, true, offset, &next, &entry) &&
	     next > offset;
	     offset = next) {
		struct cursor cursor = { .bias = header.sh_addr - (uintptr_t)data->d_buf };
		struct fde fde;

		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie_offset) {
			cie_offset = entry.fde.CIE_pointer;
			cie_is_valid = cie_offset < data->d_size &&
				       read_cie(binary, data, cie_offset, &cie);
		}
		cursor.at = entry.fde.start;
		cursor.end = entry.fde.end;
		if (!cie_is_valid || !read_fde(cursor, &cie, &fde) ||
		    !binary_is_code(binary, fde.start, fde.size) ||
		    binary_is_stub(binary, fde.start))
			continue;
		fde.follows = previous;
		previous = fde.start;
		ARRAY_PUSH(*ret, fde);
	}
	ARRAY_SORT(*ret, compare_fdes);
	drop_overlaps(ret);
}

uint32_t eh_frame_find(const fde_array *fdes, uint64_t address)
{
	size_t low = 0, high = fdes->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct fde *fde = &fdes->items[middle];

		if (address < fde->start)
			high = middle;
		else if (address - fde->start >= fde->size)
			low = middle + 1;
		else
			return middle;
	}
	return NO_ID;
}

struct exception_tables eh_frame_exception_tables(const struct binary *binary)
{
	GElf_Shdr header;
	Elf_Scn *section = binary_section_named(binary, ".gcc_except_table", &header);
	Elf_Data *data = elf_rawdata(section, NULL);

	if (!data || !data->d_buf)
		return (struct exception_tables){};
	return (struct exception_tables){ header.sh_addr, data->d_buf, data->d_size };
}

bool eh_frame_landing_pads(const struct exception_tables *tables, const struct fde *fde,
			   u64_array *pads)
{
	uint64_t base = fde->start, size;
	size_t old_count = pads->count;
	struct cursor cursor;
	uint8_t encoding;

	if (fde->lsda - tables->address >= tables->size)
		return false;
	cursor = (struct cursor){ .at = tables->bytes + (fde->lsda - tables->address),
				  .end = tables->bytes + tables->size,
				  .bias = tables->address - (uintptr_t)tables->bytes };
	encoding = read_fixed(&cursor, 1);
	if (encoding != DW_EH_PE_omit)
		base = read_pointer(&cursor, encoding);
	if (read_fixed(&cursor, 1) != DW_EH_PE_omit)
		read_leb128(&cursor, false); /* where the type table is */
	encoding = read_fixed(&cursor, 1);
	size = read_leb128(&cursor, false);
	if (size > (uint64_t)(cursor.end - cursor.at))
		return false;

	for (cursor.end = cursor.at + size; cursor.at < cursor.end && !cursor.failed;) {
		uint64_t pad;

		read_number(&cursor, encoding); /* the start of the calls that it serves */
		read_number(&cursor, encoding); /* their length */
		pad = read_number(&cursor, encoding);
		read_leb128(&cursor, false); /* the action */
		if (pad)
			ARRAY_PUSH(*pads, base + pad);
	}
	if (cursor.failed)
		pads->count = old_count;
	return !cursor.failed;
}
