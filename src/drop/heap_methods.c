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
typedef struct Pages
{
	char *start;
	size_t length;
	size_t page_size;
	int protection; /* PROT_NONE if it is unknown, or not the same for all */
} Pages;

#ifdef __linux__
/* For dl_iterate_phdr(), whose first object is the executable. */
static int
read_protection(struct dl_phdr_info *object, size_t size, void *arg)
{
	Pages *pages = arg;
	uintptr_t start = (uintptr_t) pages->start - object->dlpi_addr;
	uintptr_t end = start + pages->length;
	int loaded = PROT_NONE;

	for (int i = 0; i < object->dlpi_phnum; i++)
	{
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t first = TYPEALIGN_DOWN(pages->page_size, segment->p_vaddr);
		uintptr_t last = segment->p_vaddr + segment->p_memsz;

		/* The loader protects only whole pages once it has relocated them. */
		if (segment->p_type == PT_GNU_RELRO && first <= start && end <= last)
			loaded = PROT_READ;
		else if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
				 first <= start && end <= TYPEALIGN(pages->page_size, last))
			loaded = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
	}
	pages->protection = loaded;
	return 1;
}
#endif

/* The pages that hold the methods.  Others' data shares them, and so their protection. */
static Pages
pages_of(TableAmRoutine *methods)
{
	Pages pages = {.page_size = sysconf(_SC_PAGESIZE), .protection = PROT_NONE};
	size_t offset = (uintptr_t) methods % pages.page_size;

	pages.start = (char *) methods - offset;
	pages.length = TYPEALIGN(pages.page_size, offset + sizeof(*methods));
#ifdef __linux__
	dl_iterate_phdr(read_protection, &pages);
#endif
	return pages;
}

/* Puts the methods of vacuum.c in place.  Returns why it could not, or NULL. */
const char *
drop_wrap_heap_methods(void)
{
	TableAmRoutine *methods = unconstify(TableAmRoutine *, GetHeapamTableAmRoutine());
	Pages pages = pages_of(methods);

	if (pages.protection == PROT_NONE)
		return "the protection of the heap's methods is not known";
	if (mprotect(pages.start, pages.length, pages.protection | PROT_WRITE) != 0)
		return psprintf("could not make the heap's methods writable: %m");

	drop_server_heap = *methods;
	methods->relation_vacuum = drop_relation_vacuum;
	methods->relation_size = drop_relation_size;

	if (mprotect(pages.start, pages.length, pages.protection) == 0)
		return NULL;
	*methods = drop_server_heap;
	return psprintf("could not protect the heap's methods again: %m");
}
