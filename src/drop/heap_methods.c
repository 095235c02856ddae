/*
 * heap_methods.c
 *		Wrapping two methods of the heap access method.
 *
 * No hook runs between VACUUM's opening of a table and its truncation, and
 * autovacuum calls no utility hook either.  Nor can a relation be given a table of
 * methods of its own, since the server recognizes a heap by that pointer.  So the
 * server's one table is changed, which is in read-only memory.
 */
#include "postgres.h"

#ifdef __linux__
#include <link.h>
#endif
#include <sys/mman.h>
#include <unistd.h>

#include "drop/internal.h"

TableAmRoutine drop_server_heap;

/* Whole pages of the server's executable. */
typedef struct MemoryRange
{
	char *start;
	size_t length;
	size_t page_size;
	int protection; /* PROT_NONE if it is unknown, or not the same for all */
} MemoryRange;

#ifdef __linux__
/* For dl_iterate_phdr(), whose first object is the executable. */
static int
read_protection(struct dl_phdr_info *object, size_t size, void *arg)
{
	MemoryRange *range = arg;
	uintptr_t start = (uintptr_t) range->start - object->dlpi_addr;
	uintptr_t end = start + range->length;
	int loaded = PROT_NONE;

	for (int i = 0; i < object->dlpi_phnum; i++)
	{
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t first = TYPEALIGN_DOWN(range->page_size, segment->p_vaddr);
		uintptr_t last = segment->p_vaddr + segment->p_memsz;

		/* The loader protects only whole pages once it has relocated them. */
		if (segment->p_type == PT_GNU_RELRO && first <= start && end <= last)
			loaded = PROT_READ;
		else if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
				 first <= start && end <= TYPEALIGN(range->page_size, last))
			loaded = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
	}
	range->protection = loaded;
	return 1;
}
#endif

/* The pages that hold the methods.  Others' data shares them, and so their protection. */
static MemoryRange
range_of(TableAmRoutine *methods)
{
	MemoryRange range = {.page_size = sysconf(_SC_PAGESIZE), .protection = PROT_NONE};
	size_t offset = (uintptr_t) methods % range.page_size;

	range.start = (char *) methods - offset;
	range.length = TYPEALIGN(range.page_size, offset + sizeof(*methods));
#ifdef __linux__
	dl_iterate_phdr(read_protection, &range);
#endif
	return range;
}

/* Puts the methods of vacuum.c in place.  Returns why it could not, or NULL. */
const char *
drop_wrap_heap_methods(void)
{
	TableAmRoutine *methods = unconstify(TableAmRoutine *, GetHeapamTableAmRoutine());
	MemoryRange range = range_of(methods);

	if (range.protection == PROT_NONE)
		return "the protection of the heap's methods is not known";
	if (mprotect(range.start, range.length, range.protection | PROT_WRITE) != 0)
		return psprintf("could not make the heap's methods writable: %m");

	drop_server_heap = *methods;
	methods->relation_vacuum = drop_relation_vacuum;
	methods->relation_size = drop_relation_size;

	if (mprotect(range.start, range.length, range.protection) == 0)
		return NULL;
	*methods = drop_server_heap;
	return psprintf("could not protect the heap's methods again: %m");
}
