// Keeps googletest's own code busy: registering, filtering, comparing, printing and reporting.
#include <string>
#include <vector>

#include "gtest/gtest-spi.h"
#include "gtest/gtest.h"

class Text : public testing::TestWithParam<int> {
  protected:
    static std::string lines(int count, int step) {
        std::string text;
        for (int i = 0; i < count; i++)
            text += "line <" + std::to_string(i * step % 7) + ">\n";
        return text;
    }
};

TEST_P(Text, Differs) {
    const std::string before = lines(GetParam() % 9 + 2, 1), after = lines(GetParam() % 7 + 2, 2);
    EXPECT_NONFATAL_FAILURE(EXPECT_EQ(before, after), "diff");
}

TEST_P(Text, Prints) {
    SCOPED_TRACE(GetParam());
    RecordProperty("text", lines(3, GetParam()));
    EXPECT_FALSE(testing::PrintToString(std::vector<std::string>(3, lines(4, GetParam()))).empty());
    EXPECT_STRCASEEQ("Profile", "PROFILE");
    EXPECT_NEAR(GetParam() / 3.0, GetParam() * 0.3333, 0.1);
}

INSTANTIATE_TEST_SUITE_P(Many, Text, testing::Range(0, 500));

int main(int argc, char **argv) {
    testing::InitGoogleTest(&argc, argv);
    return RUN_ALL_TESTS();
}
