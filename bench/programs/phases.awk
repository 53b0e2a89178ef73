# phases.awk ROUNDS: counts words in a large table, then sorts, matches and computes.
BEGIN {
    srand(1)
    for (round = 0; round < ARGV[1]; round++) {
        split("", counts)
        for (i = 0; i < 100000; i++) counts["word" int(rand() * 60000)]++
        for (word in counts) total += gsub(/[1-4]+0/, "-", word) + split(word, parts, "-")
        for (i = 0; i < 700; i++) {
            value = rand()
            for (j = i; j > 0 && sorted[j - 1] > value; j--) sorted[j] = sorted[j - 1]
            sorted[j] = value
        }
        for (i = 0; i < 500000; i++) total += i * i % 7
    }
    print total
}
