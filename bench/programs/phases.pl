# phases.pl ROUNDS: fills a large hash, then sorts, matches, computes and substitutes.
srand 1;
for (1 .. $ARGV[0]) {
    my (%sums, @words);
    for my $i (1 .. 60000) {
        $sums{"k" . int rand 50000} += $i;
        push @words, sprintf("%05d-%s", rand 99999, "x" x ($i % 9));
    }
    @words = sort @words;
    my $total = grep { /^(\d)\1.*x{3}/ } @words;
    $total += $_ * 2 % 7 for 1 .. 750000;
    print $total + length(join(",", @words) =~ s/(\d+)-/<$1>/gr), "\n";
}
