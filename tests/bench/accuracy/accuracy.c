/* bench_accuracy [FIRST_SEED [SERIES_PER_SHAPE]]: prints the tables of docs/method.md, and fails
 * if a target is missed. Wrong verdicts are listed on standard error, with their seeds.
 * bench_accuracy rules: names the usual rules that see a leak in the ITERATION,VALUE rows read. */
#include "generator.h"
#include "judge/shapes/growth.h"
#include "rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tally {
    double series, leaks, inconclusive, covered, by_rule[RULES];
};

static const char *const verdict_names[] = {"clean", "inconclusive", "leak"};

static struct judgement count_series(const struct generated *series, struct tally *tally)
{
    struct judgement found =
        judge_series(series->points, series->count, (struct judge_options){.small_step = 8192});
    tally->series++;
    tally->leaks += found.verdict == GROWTH_LEAK;
    tally->inconclusive += found.verdict == GROWTH_INCONCLUSIVE;
    tally->covered +=
        found.verdict == GROWTH_LEAK && found.low <= series->rate && series->rate <= found.high;
    for (size_t i = 0; i < RULES; i++)
        tally->by_rule[i] += usual_rules[i].says_leak(series->points, series->count);
    return found;
}

static void add(struct tally *sum, const struct tally *part)
{
    sum->series += part->series;
    sum->leaks += part->leaks;
    sum->inconclusive += part->inconclusive;
    sum->covered += part->covered;
    for (size_t i = 0; i < RULES; i++)
        sum->by_rule[i] += part->by_rule[i];
}

static void print_row(const char *name, const struct tally *tally, bool leaks)
{
    double percent = 100 / tally->series;
    printf("| %s | %.2f | %.1f | ", name, tally->leaks * percent, tally->inconclusive * percent);
    if (leaks)
        printf("%.1f ", 100 * tally->covered / tally->leaks);
    for (size_t i = 0; i < RULES; i++)
        printf("| %.1f ", tally->by_rule[i] * percent);
    puts("|");
}

static struct tally run_shapes(bool leaks, bool faint, uint64_t first_seed, uint64_t each)
{
    static struct generated series;
    struct tally sum = {0};
    for (int shape = leaks ? 0 : FIRST_LOOK_ALIKE; shape < (leaks ? FIRST_LOOK_ALIKE : SHAPES);
         shape++) {
        struct tally tally = {0};
        for (uint64_t seed = first_seed; seed < first_seed + each; seed++) {
            generate((enum shape)shape, seed, faint, &series);
            enum growth_verdict verdict = count_series(&series, &tally).verdict;
            if (!faint && (verdict == GROWTH_LEAK) != leaks)
                fprintf(stderr, "%s, seed %llu: %s\n", shape_names[shape], (unsigned long long)seed,
                        verdict_names[verdict]);
        }
        if (!faint)
            print_row(shape_names[shape], &tally, leaks);
        add(&sum, &tally);
    }
    static const char *const names[2][2] = {{"**all look-alikes**", "**all leaks**"},
                                            {"faint look-alikes", "faint leaks"}};
    print_row(names[faint][leaks], &sum, leaks);
    return sum;
}

static void read_rows(FILE *file, struct generated *series)
{
    char line[256];
    series->count = 0;
    while (series->count < GENERATED_MAX_POINTS && fgets(line, sizeof line, file)) {
        char *rest;
        double iteration = strtod(line, &rest);
        if (rest != line)
            series->points[series->count++] =
                (struct point){iteration, NAN, strtod(rest + 1, NULL)};
    }
}

static bool read_series(const char *name, struct generated *series)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", SERIES_DIR, name);
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    read_rows(file, series);
    fclose(file);
    return true;
}

static int apply_rules_to_input(void)
{
    static struct generated series;
    read_rows(stdin, &series);
    for (size_t i = 0; i < RULES && series.count >= 10; i++)
        if (usual_rules[i].says_leak(series.points, series.count))
            puts(usual_rules[i].name);
    return series.count >= 10 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool run_real_series(void)
{
    static struct generated series;
    FILE *labels = fopen(SERIES_DIR "/labels.csv", "r");
    if (!labels)
        return false;
    struct tally tallies[2] = {{0}};
    bool as_labelled = true;
    char line[256];
    while (fgets(line, sizeof line, labels)) {
        series.rate = strtod(strrchr(line, ',') + 1, NULL);
        *strchr(line, ',') = '\0';
        if (strcmp(line, "file") == 0)
            continue;
        bool leaks = series.rate > 0;
        as_labelled = read_series(line, &series) && as_labelled;
        struct judgement found = count_series(&series, &tallies[leaks]);
        as_labelled = as_labelled && found.verdict == (leaks ? GROWTH_LEAK : GROWTH_CLEAN);
        fprintf(stderr, "%s, labelled %g: %s, %.4g (%.4g to %.4g) from %.0f\n", line, series.rate,
                verdict_names[found.verdict], found.rate, found.low, found.high, found.onset);
    }
    fclose(labels);
    print_row("real leaks", &tallies[true], true);
    print_row("real clean series", &tallies[false], false);
    return as_labelled;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "rules") == 0)
        return apply_rules_to_input();
    uint64_t first_seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 5000000;
    uint64_t each = argc > 2 ? strtoull(argv[2], NULL, 10) : 2000;
    printf("| %% of series | called a leak | inconclusive | interval holds ");
    for (size_t i = 0; i < RULES; i++)
        printf("| %s ", usual_rules[i].name);
    puts("|\n| --- | --- | --- | --- | --- | --- | --- | --- |");
    struct tally leaks = run_shapes(true, false, first_seed, each);
    struct tally others = run_shapes(false, false, first_seed, each);
    run_shapes(true, true, first_seed, each);
    run_shapes(false, true, first_seed, each);
    bool met = run_real_series() && leaks.leaks >= 0.99 * leaks.series &&
               leaks.covered >= 0.9 * leaks.leaks && others.leaks <= 0.005 * others.series &&
               others.inconclusive <= 0.1 * others.series;
    puts(met ? "\nAll targets are met." : "\nA target is missed.");
    return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
