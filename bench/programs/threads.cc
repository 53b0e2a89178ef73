// threads ROUNDS: two threads that build, print, parse, search and sort JSON documents.
#include <algorithm>
#include <cstdio>
#include <future>
#include <nlohmann/json.hpp>
#include <random>
#include <regex>
#include <unordered_map>

using nlohmann::json;

static size_t one_round(std::mt19937 &random) {
    json rows = json::array();
    for (int i = 0; i < 600; i++)
        rows.push_back({{"id", i},
                        {"name", "user" + std::to_string(random() % 900)},
                        {"scores", {random() % 100, double(random() % 1000) / 7}}});
    const json parsed = json::parse(rows.dump(1));

    static const std::regex pattern("[a-z]+(1|2|3)[0-9]*[05]");
    std::unordered_map<std::string, double> totals;
    for (const json &row : parsed)
        if (const std::string name = row["name"]; !std::regex_match(name, pattern))
            totals[name] += row["scores"][1].get<double>();
    std::vector<std::pair<std::string, double>> ranking(totals.begin(), totals.end());
    std::sort(ranking.begin(), ranking.end());
    return ranking.size() + (parsed == rows);
}

static size_t work(unsigned seed, int rounds) {
    std::mt19937 random(seed);
    size_t sum = 0;
    while (rounds--)
        sum += one_round(random);
    return sum;
}

int main(int argc, char **argv) {
    const int rounds = argc > 1 ? atoi(argv[1]) : 10;
    auto first = std::async(std::launch::async, work, 1, rounds);
    auto second = std::async(std::launch::async, work, 2, rounds);
    printf("%zu\n", first.get() + second.get());
}
