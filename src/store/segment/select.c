/* Picks the versions of one block that are in view. Windows are tested into bitmaps, which are then listed. */
#include "base/cpu.h"
#include "store/segment/reading.h"

typedef struct {
    store_segment *segment;
    segment_block *block;
    stamp_window window;
    block_verdict verdict;
    uint32_t first_head, end_head;
    silt_arena *arena;
    segment_rows *rows;
    row_span span;
} block_selection;

/* A part of a bitmap, from a whole word on. */
typedef struct {
    uint64_t *words;
    size_t first_word, word_count;
} bit_span;

static bit_span bits_between(uint32_t first, uint32_t end, silt_arena *arena) {
    bit_span bits = {.first_word = first / 64, .word_count = bits_word_count(end) - first / 64};
    bits.words = memset(ARENA_ARRAY(arena, uint64_t, bits.word_count), 0xff, bits.word_count * sizeof(uint64_t));
    bits.words[0] <<= first % 64;
    bits.words[bits.word_count - 1] &= UINT64_MAX >> (-end % 64);
    return bits;
}

static uint32_t *list_span(bit_span bits, silt_arena *arena, size_t *count) {
    *count = bits_count(bits.words, bits.word_count);
    uint32_t *list = ARENA_ARRAY(arena, uint32_t, *count + BITS_LIST_SLACK);
    bits_list(bits.words, bits.word_count, (uint32_t)bits.first_word * 64, list);
    return list;
}

static bool narrow_by_key(block_selection *selection, const segment_view *view, silt_error *err) {
    key_limits limits = key_limits_of(selection->segment, view, selection->arena);
    uint32_t number = selection->block->number;
    bool has_least = limits.least.width && first_key_order(selection->segment, number, &limits.least) < 0;
    bool has_most = limits.most.width && last_key_order(selection->segment, number, &limits.most) > 0;
    if (!has_least && !has_most)
        return true;
    int width = MAX(limits.least.width, limits.most.width);
    head_keys keys = {ARENA_ARRAY(selection->arena, const value_chunk *, width)};
    TRY(block_open_keys(selection->segment, selection->block, width, &keys, err));
    if (has_least)
        selection->first_head = heads_seek(&keys, &limits.least, false, NO_HINT);
    if (has_most)
        selection->end_head = heads_seek(&keys, &limits.most, true, has_least ? selection->first_head : NO_HINT);
    return true;
}

static bool select_heads(block_selection *selection, row_choice *out, silt_error *err) {
    const block_verdict *verdict = &selection->verdict;
    size_t whole_count = selection->end_head - selection->first_head;
    *out = (row_choice){selection->first_head, NULL, verdict->has_heads ? whole_count : 0};
    if (!verdict->has_heads || (verdict->head_starts == TAKES_ALL && verdict->head_ends == TAKES_ALL))
        return true;
    bit_span bits = bits_between(selection->first_head, selection->end_head, selection->arena);
    if (verdict->head_starts == TAKES_SOME) {
        const head_stamps *heads = block_head_stamps(selection->segment, selection->block, err);
        TRY(heads);
        code_filter filter = filter_of_starts(heads->stamps, &selection->window);
        filter_apply(filter, heads->starts, bits.first_word, bits.word_count, bits.words);
    }
    if (verdict->head_ends == TAKES_SOME) {
        ends_look ends;
        TRY(block_look_at_ends(selection->segment, selection->block, &ends, err));
        code_filter filter = filter_of_head_ends(&ends, &selection->window);
        filter_apply(filter, (stamp_codes){(const uint8_t *)ends.codes, 2}, bits.first_word, bits.word_count,
                     bits.words);
    }
    size_t count;
    const uint32_t *heads = list_span(bits, selection->arena, &count);
    if (count < whole_count)
        *out = (row_choice){0, heads, count};
    return true;
}

VECTORISED static void find_heads(ranked_bits is_head, uint32_t *restrict positions, size_t count,
                                  uint32_t *restrict heads) {
    for (size_t i = 0; i < count; i++) {
        uint32_t position = positions[i];
        heads[i] = bits_rank(&is_head, position);
        positions[i] = position | -(uint32_t)(is_head.words[position / 64] >> (position % 64) & 1);
    }
}

/* Adds the tails in view to the heads that were chosen. */
static bool select_tails(block_selection *selection, silt_error *err) {
    const tail_stamps *tails = block_tail_stamps(selection->segment, selection->block, err);
    TRY(tails);
    bit_span bits = bits_between(tail_first_position(tails, selection->first_head),
                                 tail_first_position(tails, selection->end_head), selection->arena);
    for (size_t w = 0; w < bits.word_count; w++)
        bits.words[w] &= ~tails->is_head.words[bits.first_word + w];
    if (selection->verdict.tail_starts == TAKES_SOME)
        filter_apply(filter_of_starts(tails->stamps, &selection->window), tails->starts, bits.first_word,
                     bits.word_count, bits.words);
    if (selection->verdict.tail_ends == TAKES_SOME)
        filter_apply(filter_of_ends(tails->stamps, &selection->window), tails->ends, bits.first_word, bits.word_count,
                     bits.words);
    row_choice chosen = selection->rows->heads;
    for (size_t i = 0; i < chosen.count; i++)
        bits_set(bits.words, tails->head_positions[choice_row(chosen, i)] - bits.first_word * 64);
    size_t count;
    uint32_t *positions = list_span(bits, selection->arena, &count);
    if (count == chosen.count)
        return true;
    uint32_t *heads = ARENA_ARRAY(selection->arena, uint32_t, count);
    find_heads(tails->is_head, positions, count, heads);
    selection->rows->heads = (row_choice){0, heads, count};
    selection->rows->positions = positions;
    return true;
}

static void release_selection(void *untyped) {
    block_selection *selection = untyped;
    block_unpin(selection->block);
    segment_release(selection->segment);
}

static void pin_selection(block_selection *selection) {
    segment_retain(selection->segment);
    block_pin(selection->block);
    arena_defer(selection->arena, release_selection, selection);
}

static bool select_versions(block_selection *selection, const segment_view *view, silt_error *err) {
    if (!selection->verdict.has_heads && !selection->verdict.has_tails)
        return true;
    pin_selection(selection);
    TRY(narrow_by_key(selection, view, err));
    if (selection->first_head >= selection->end_head)
        return true;
    TRY(select_heads(selection, &selection->rows->heads, err));
    return !selection->verdict.has_tails || select_tails(selection, err);
}

static block_selection *selection_new(store_segment *segment, const segment_view *view, uint32_t block,
                                      silt_arena *arena) {
    block_selection *selection = ARENA_ARRAY(arena, block_selection, 1);
    *selection = (block_selection){
        .segment = segment,
        .block = &segment->blocks[block],
        .window = stamp_window_of(&view->window, view->snapshot),
        .end_head = segment->blocks[block].head_count,
        .arena = arena,
        .rows = segment_rows_new(segment, view, arena),
    };
    selection->rows->is_pinned = true;
    selection->rows->spans = &selection->span;
    selection->rows->span_count = 1;
    return selection;
}

bool segment_select_heads(store_segment *segment, const segment_view *view, uint32_t block, const uint32_t *heads,
                          size_t count, silt_arena *arena, segment_rows **out, silt_error *err) {
    TRY(segment_check_not_erased(segment, err));
    block_selection *selection = selection_new(segment, view, block, arena);
    pin_selection(selection);
    selection->rows->heads = (row_choice){0, heads, count};
    selection->span = (row_span){selection->block, count};
    *out = selection->rows;
    return true;
}

bool segment_select(store_segment *segment, const segment_view *view, uint32_t block, silt_arena *arena,
                    segment_rows **out, size_t *count, silt_error *err) {
    TRY(segment_check_not_erased(segment, err));
    block_selection *selection = selection_new(segment, view, block, arena);
    selection->verdict = block_judge(selection->block, &selection->window);
    TRY(select_versions(selection, view, err));
    selection->span = (row_span){selection->block, selection->rows->heads.count};
    *out = selection->rows;
    *count = selection->rows->heads.count;
    return true;
}
