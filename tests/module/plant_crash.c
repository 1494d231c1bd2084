// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plants the ends that a post-mortem must explain. Write to /dev/plant-crash:
 *
 *   oops       kills the writer with a NULL dereference; the kernel survives
 *   spin       hangs the writer's CPU, with interrupts off, until "released" is set
 *   interrupt  panics in an interrupt that has broken into an unfinished record
 *              of CPU 0's history. Other CPUs send the interrupts with each NUMBER.
 *   NUMBER     that of the mark which this CPU has just written. The numbers follow
 *              the text "planted-witness" in memory, for grep to find in a dump.
 */
#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/smp.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include <canopy/ring.h>

#define WITNESS_CPUS 8
#define FRAMES_SEARCHED (SZ_4G >> PAGE_SHIFT)
#define FRAMES_PER_LIST (PAGE_SIZE / sizeof(u64) - 1)

static struct {
	char tag[16];
	u64 written[WITNESS_CPUS];
} witness;

static struct canopy_region region;
static void *history;

static bool released;
module_param(released, bool, 0200);

static const struct canopy_anchor *find_anchor(void)
{
	struct canopy_anchor copy;
	unsigned long frame;

	for (frame = 1; frame < FRAMES_SEARCHED; frame++)
		if (pfn_valid(frame) &&
		    !copy_from_kernel_nofault(&copy, __va(frame << PAGE_SHIFT), sizeof(copy)) &&
		    copy.frame == frame &&
		    !memcmp(copy.magic, CANOPY_ANCHOR_MAGIC, sizeof(copy.magic)))
			return __va(frame << PAGE_SHIFT);
	return NULL;
}

static void *map_region(void)
{
	unsigned long count = region.size >> PAGE_SHIFT, i;
	struct page **pages = kvcalloc(count, sizeof(*pages), GFP_KERNEL);
	const struct canopy_frame_list *list = __va(region.frames << PAGE_SHIFT);
	void *memory;

	if (!pages)
		return NULL;
	for (i = 0; i < count; i++) {
		if (i && i % FRAMES_PER_LIST == 0)
			list = __va(list->next << PAGE_SHIFT);
		pages[i] = pfn_to_page(list->frames[i % FRAMES_PER_LIST]);
	}
	memory = vmap(pages, count, VM_MAP, PAGE_KERNEL_RO);
	kvfree(pages);
	return memory;
}

static int watch_history(void)
{
	const struct canopy_anchor *anchor = find_anchor();
	const struct canopy_region *directory;
	unsigned int i;

	if (!anchor)
		return -ENODEV;
	directory = (const void *)anchor->address + CANOPY_DIRECTORY_OFFSET;
	for (i = 0; i < anchor->regions; i++) {
		region = directory[i];
		if (region.kind == CANOPY_REGION_RING && region.id == CANOPY_RING_HISTORY &&
		    !region.cpu) {
			smp_store_release(&history, map_region());
			return history ? 0 : -ENOMEM;
		}
	}
	return -ENOENT;
}

static bool has_unfinished_record(const struct canopy_chunk *chunk)
{
	const u64 *words = (const u64 *)chunk;
	u32 at = CANOPY_CHUNK_HEADER_WORDS;

	if (CANOPY_STATE_RECORDS(chunk->state) == chunk->finished)
		return false;
	while (at < CANOPY_STATE_WORDS(chunk->state) && CANOPY_RECORD_ID(words[at]))
		at += CANOPY_RECORD_WORDS(words[at]);
	return at < CANOPY_STATE_WORDS(chunk->state);
}

static void panic_inside_write(void *unused)
{
	u64 offset;

	for (offset = 0; offset < region.size; offset += region.chunk_size)
		if (has_unfinished_record(history + offset))
			panic("planted inside a write");
}

static int note_written(const char *text)
{
	unsigned int cpu = raw_smp_processor_id();
	int err = kstrtoull(text, 10, &witness.written[cpu % WITNESS_CPUS]);

	if (cpu && smp_load_acquire(&history))
		smp_call_function_single(0, panic_inside_write, NULL, false);
	return err;
}

/* KASAN would fault first, at the shadow of the address. */
static noinline __no_sanitize_address int planted_oops(void)
{
	int *nowhere = NULL;

	OPTIMIZER_HIDE_VAR(nowhere);
	return READ_ONCE(*nowhere);
}

static noinline int planted_spin(void)
{
	pr_err("planted spin\n");
	local_irq_disable();
	while (!READ_ONCE(released))
		barrier();
	local_irq_enable();
	return 0;
}

/* Not a parameter: the task that oopses would die with the parameters' lock held. */
static ssize_t take_order(struct file *file, const char __user *from, size_t size, loff_t *position)
{
	char text[24] = "";
	int err;

	if (size >= sizeof(text) || copy_from_user(text, from, size))
		return -EINVAL;
	if (sysfs_streq(text, "oops"))
		err = planted_oops();
	else if (sysfs_streq(text, "spin"))
		err = planted_spin();
	else if (sysfs_streq(text, "interrupt"))
		err = watch_history();
	else
		err = note_written(text);
	return err ?: size;
}

static const struct file_operations operations = { .owner = THIS_MODULE, .write = take_order };

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "plant-crash",
	.fops = &operations,
};

/* The tag is put together here, so that the module's own text does not hold it. */
static int __init plant_crash_init(void)
{
	snprintf(witness.tag, sizeof(witness.tag), "%.5sed-witness", THIS_MODULE->name);
	return misc_register(&device);
}
module_init(plant_crash_init);

static void __exit plant_crash_exit(void)
{
	misc_deregister(&device);
}
module_exit(plant_crash_exit);

MODULE_DESCRIPTION("Canopy test: planted oopses, hangs and panics");
MODULE_LICENSE("GPL");
