/* Keeps pages up to a size, and evicts by second chance. A reader pins a block and then reads its slots, and the
 * evictor empties a slot and then reads the pins, so one always sees the other and a hit takes no lock. */
#include "store/segment/internal.h"

/* A cache that is full of pages in use goes over its size, and is not searched whole at each miss. */
enum { MOST_BUSY_PAGES_PASSED = 64 };

struct segment_cache {
    silt_kv *kv;
    pthread_mutex_t lock;
    segment_page *oldest, *newest;
    size_t bytes, most_bytes, page_count;
};

segment_cache *segment_cache_new(silt_kv *kv, size_t most_bytes) {
    segment_cache *cache = memory_new(sizeof *cache);
    cache->kv = kv;
    cache->most_bytes = most_bytes;
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void segment_cache_free(segment_cache *cache) {
    if (!cache)
        return;
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

silt_kv *segment_cache_kv(const segment_cache *cache) {
    return cache->kv;
}

segment_page *segment_page_new(segment_block *block, _Atomic(segment_page *) *slot, size_t chunk_count) {
    chunk_memory memory = {0};
    size_t size = sizeof(segment_page) + chunk_count * sizeof(block_chunk);
    segment_page *page = memset(chunk_alloc(&memory, size), 0, size);
    page->block = block;
    page->slot = slot;
    page->memory = memory;
    return page;
}

void segment_page_free(segment_page *page) {
    chunk_memory memory = page->memory;
    chunk_memory_free(&memory);
}

static void link_newest(segment_cache *cache, segment_page *page) {
    page->older = cache->newest;
    page->newer = NULL;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = page;
    cache->newest = page;
    cache->bytes += page->charged_bytes;
    cache->page_count++;
}

static void unlink_page(segment_cache *cache, segment_page *page) {
    *(page->older ? &page->older->newer : &cache->oldest) = page->newer;
    *(page->newer ? &page->newer->older : &cache->newest) = page->older;
    cache->bytes -= page->charged_bytes;
    cache->page_count--;
}

static bool take_from_slot(segment_page *page) {
    atomic_store(page->slot, NULL);
    if (atomic_load(&page->block->pins) == 0 && !atomic_load(&page->is_held))
        return true;
    atomic_store(page->slot, page);
    return false;
}

static void evict(segment_cache *cache) {
    size_t busy_count = 0;
    for (size_t turns = 2 * cache->page_count; turns > 0 && cache->oldest; turns--) {
        if (cache->bytes <= cache->most_bytes || busy_count == MOST_BUSY_PAGES_PASSED)
            return;
        segment_page *page = cache->oldest;
        unlink_page(cache, page);
        if (atomic_exchange_explicit(&page->was_used, false, memory_order_relaxed)) {
            link_newest(cache, page);
        } else if (take_from_slot(page)) {
            segment_page_free(page);
        } else {
            link_newest(cache, page);
            busy_count++;
        }
    }
}

segment_page *segment_cache_find(segment_cache *cache, _Atomic(segment_page *) *slot) {
    pthread_mutex_lock(&cache->lock);
    segment_page *page = atomic_load(slot);
    pthread_mutex_unlock(&cache->lock);
    return page;
}

segment_page *segment_cache_add(segment_cache *cache, segment_page *page) {
    pthread_mutex_lock(&cache->lock);
    segment_page *present = atomic_load(page->slot);
    if (!present) {
        page->charged_bytes = page->memory.bytes;
        link_newest(cache, page);
        atomic_store(page->slot, page);
        evict(cache);
    }
    pthread_mutex_unlock(&cache->lock);
    if (present)
        segment_page_free(page);
    return present ? present : page;
}

void segment_cache_charge(segment_cache *cache, segment_page *page) {
    pthread_mutex_lock(&cache->lock);
    cache->bytes += page->memory.bytes - page->charged_bytes;
    page->charged_bytes = page->memory.bytes;
    pthread_mutex_unlock(&cache->lock);
}

static void drop_slot(segment_cache *cache, _Atomic(segment_page *) *slot) {
    segment_page *page = atomic_load(slot);
    if (page) {
        unlink_page(cache, page);
        segment_page_free(page);
    }
}

void segment_cache_drop(segment_cache *cache, store_segment *segment) {
    for (uint32_t b = 0; b < segment->block_count; b++) {
        segment_block *block = &segment->blocks[b];
        pthread_mutex_lock(&cache->lock);
        for (uint32_t p = 0; p < block->page_count; p++)
            drop_slot(cache, &block->pages[p]);
        drop_slot(cache, &block->ends_page);
        pthread_mutex_unlock(&cache->lock);
    }
}
