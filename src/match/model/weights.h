/*
 * Every weight and threshold that decides what is matched with what, and how far it is believed.
 * They are judgements, checked on the pairs of bench_match.py and bench_repair.py. Bounds that only
 * limit the work stay beside their loops.
 *
 * A *score* is positive if two things are probably the same. A *trust* is from 0, for a guess,
 * to 1.
 */
#ifndef PK_MATCH_MODEL_WEIGHTS_H
#define PK_MATCH_MODEL_WEIGHTS_H

/* ---- Pairing functions (align/counterparts.c) ---- */

/* Functions with different names must be this alike. Unrelated ones of one style come close. */
static const float least_renamed_similarity = 0.4F;
/* Of code and name together, each up to 1. A name that barely changed is enough alone. */
static const float least_namesake_likeness = 0.9F;
/* A checksum alone names a function only if its graph has this many edges. */
enum { LEAST_TELLING_EDGES = 4 };

/* ---- The score of two sites (align/table.c) ---- */

/* The same callee is the best evidence there is. The other scores are sized against it. */
static const float slot_same_callee = 4;
/* Another callee costs little, since a renamed function looks like that. */
static const float slot_other_callee = -0.5F;
/* Calls are rarer than blocks, so two calls say more than two blocks. */
static const float slot_both_calls = 1, slot_both_blocks = 0.1F;
/* A call is never a block. But without the old binary, a call that never ran looks like one. */
static const float slot_one_call = -3, slot_maybe_one_call = -0.1F;
/* The compiler tends to optimize the same sites away in both builds. */
static const float slot_both_absent = 0.4F, slot_one_absent = -0.2F;
/* Only breaks ties, in favour of an ID that has not moved. */
static const float slot_same_id = 0.05F;
/* A likeness from 0 to 1 scores its weight times that, less what unrelated sites get by chance. */
static const float slot_code_weight = 3, slot_code_chance = 0.8F;
static const float slot_company_weight = 1.5F, slot_company_chance = 0.3F;
/* Two sites without instructions are neither alike nor unlike. */
static const float slot_blank_likeness = 0.5F;

/* ---- Aligning the sites of two functions (align/align.c) ---- */

/* Edits are few and may be long, so opening a gap is dear and extending it is cheap. */
static const float gap_opening = 3, gap_extension = 0.15F;
/* Single lines of a sample profile often gain or lose their code, so there a gap is cheaper. */
static const float line_gap_opening = 0.5F;
/* Single sites repeat, but a run of this many seldom does. */
enum { ANCHOR_LENGTH = 3 };
/* A pair is trusted by the scores of this many pairs on each side of it. */
enum { TRUST_REACH = 3 };
/* An aligned site is worth a little at worst, and never as much as one in unchanged code. */
static const float least_aligned_trust = 0.05F, most_aligned_trust = 0.9F;
/* A worse pair was aligned only to avoid a gap, and is dropped. */
static const float least_kept_score = -2;
/* A pair with this score counts in full towards the similarity of its functions. */
static const float fully_similar_score = 2;

/* ---- Following calls (align/plan.c) ---- */

/* For a call that was found by its callee alone, away from its old site. */
static const float detour_trust = 0.5F;
/* A former callee explains new code only if it is trusted this much more than the caller is. */
static const float least_pasting_gain = 0.1F;
/* Lower than for a renamed function, because the two are also called from the same function. */
static const float least_replacement_similarity = 0.25F;

/* ---- The score of two blocks (align/pairing.c) ---- */

/* Shared sites weigh most: for sharing any, for sharing all, and for having only other ones. */
static const float block_some_site = 0.7F, block_all_sites = 1.8F, block_other_sites = -1;
/* The order of blocks in IR changes more readily than their code and their neighbours do. */
static const float block_ir_sites = 0.5F;
/* Equal code is not enough to pair two blocks among several, since short blocks repeat. */
static const float block_code_weight = 1.2F, block_same_code = 0.3F;
/* Two blocks that only move registers are somewhat alike. */
static const float block_blank_likeness = 0.6F;
/* For branching on the same comparison, and for only one of the two branching. */
static const float block_same_condition = 0.5F, block_one_condition = -0.3F;
/* BOLT's YAML has no instructions, only their number. */
static const float block_same_length = 1, block_other_length = 0.3F;
static const float block_same_callee = 1;
/* For each edge to a paired block that both have, by whether it is the same way of a condition. */
static const float edge_same_way = 1.2F, edge_other_way = 0.2F, edge_unknown_way = 0.8F;
/* Paid by a candidate that has rivals with the same key. */
static const float block_ambiguity_cost = 0.5F;
/* A pair needs about two kinds of evidence, and more if one of its blocks has a partner already. */
static const float least_block_score = 1.5F, least_sharing_score = 2;
/* Trust in a pair grows evenly between these two scores. */
static const float untrusted_block_score = 1, trusted_block_score = 4, least_block_trust = 0.1F;

/* ---- Trust in old counts (infer/evidence_*.c) ---- */

/* A line's count is a sum over blocks that the compiler may cut differently. */
static const float line_trust = 0.25F;
/* That a site which a profile omits never ran. It may have been optimized away instead. */
static const float omission_trust = 0.2F;
/* That cold code stays cold, that entries stay as they were, and that code was pasted. */
static const float cold_trust = 0.5F, entry_trust = 0.5F, pasted_trust = 0.5F;
/* For the smallest part of a function's profile. It grows with the fourth power of the part. */
static const double least_part_trust = 0.15;
/* If less than this share of its old copies kept a probe, their sum is hardly an upper bound. */
static const double full_coverage = 0.98, partial_ceiling_trust = 0.3;
/* The sites of one block agree if their counts differ by no more than this share. */
static const double agreeing_votes = 0.05;
/* For a paired block. Blocks in a row may be wrong together, and must not outvote a site. */
static const double trust_beside_probes = 0.08, trust_beside_lines = 0.3;
/* In IR it is the other way round: blocks are paired by the graph, and sites only fill gaps. */
static const double trust_in_ir = 0.8;
static const float ir_site_trust = 0.1F;
/* A block whose probe is trusted more than this ignores the count of its paired block. */
static const float least_probe_goal_trust = 0.1F;
/* Borrowed counts give proportions, so they are scaled to vanish beside any real count. */
static const float borrowed_trust = 0.5F;
static const double borrowed_scale = 1e-9;

/* ---- Guessing a new branch (infer/evidence_blocks.c). An ordinary edge weighs 1. ---- */

/* It leads to a trap, or to a call of a function that never returns or never ran. */
static const float doomed_likelihood = 1e-3F;
/* The same in IR, where a few stray counts would keep the compiler from treating it as cold. */
static const float doomed_ir_likelihood = 1e-9F;
/* It leaves a loop. Against the weights below, that gives some two to twenty turns. */
static const float loop_exit_likelihood = 0.1F;
/* It falls through or loops back, which is how compilers lay out what they expect. */
static const float onward_likelihood = 2;
/* A side branch is mostly skipped, all the more if it makes a call. */
static const float join_likelihood = 3, call_likelihood = 0.2F;
/*
 * Odds that are learnt from similar branches are pulled towards even by this much evidence, in
 * logarithms of counts. A condition alone is vague: any pointer may be compared with null.
 */
static const double odds_doubt = 0.1, vague_odds_doubt = 5;
/* Of a select that is new. */
static const double unknown_select_share = 0.5;

/* ---- Functions that are called more (infer/demand.c) ---- */

/* A smaller factor is within the error of the callers' counts. */
static const double least_growth = 1.05;
/* A share of the whole profile. One wrong call of a slow function must not make the rest cold. */
static const double most_growth = 0.01;

/* ---- Fitting the flow (infer/fit.c, infer/repair.c) ---- */

/* What edges of which nothing is known get at first, even if the known ones could take it all. */
static const double least_unknown_share = 0.05;
/* How much of a gap one step closes, at full trust. Counts are believed far more than shares. */
static const double goal_strength = 0.6, share_strength = 0.05;
/* An estimate this close to its goal is set to the goal. */
static const double goal_tolerance = 0.1;
/* Fitting never reaches zero. Below this share of its predecessor, a cold block is set to zero. */
static const double residue_share = 0.01;
/*
 * The price of changing a count by one. Edges are cheapest. Dearer are a trusted block, an entry
 * from the side such as a landing pad, and above all a block that is known not to run.
 */
enum { EDGE_COST = 1, TRUSTED_COST = 10, SIDE_ENTRY_COST = 20, COLD_COST = 30 };

/* ---- The report (infer/infer.c, outputs/assess.c, match.c) ---- */

/* Above `most_aligned_trust`, so that only unchanged source is called exact. */
static const float least_exact_trust = 0.95F;
/* Old code without a place casts doubt on more than its own size: something has replaced it. */
static const double unplaced_doubt = 1.5;
/* The matched share that shows two builds to be of one program: alone, or with most functions. */
static const double related_by_counts = 0.5, related_by_counts_and_functions = 0.15;
/* More than the start-up and library code that two small programs share. */
enum { RELATED_BY_UNCHANGED_FUNCTIONS = 40 };

#endif
