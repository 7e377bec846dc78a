#include <gtest/gtest.h>

#include "base/json.hpp"
#include "base/plural.hpp"
#include "base/random.hpp"
#include "support/throws.hpp"

namespace dlcache::test {
namespace {

std::string nested(std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); }

TEST(Counted, UsesTheSingularOnlyForOne) {
  EXPECT_EQ(counted(0, "image"), "0 images");
  EXPECT_EQ(counted(1, "image"), "1 image");
  EXPECT_EQ(counted(std::size_t{21}, "image"), "21 images");
  EXPECT_EQ(counted(1, "class is", "classes are"), "1 class is");
  EXPECT_EQ(counted(2, "class is", "classes are"), "2 classes are");
  EXPECT_EQ(plural(1, "it", "them"), "it");
  EXPECT_EQ(plural(0, "it", "them"), "them");
}

TEST(Quote, KeepsPrintableTextAndEscapesTheRest) {
  EXPECT_EQ(quote(""), R"("")");
  EXPECT_EQ(quote("chats/é 猫{}.jpg"), R"("chats/é 猫{}.jpg")");
  EXPECT_EQ(quote("a\"b\\c\n"), R"("a\"b\\c\n")");
  EXPECT_EQ(quote("\x1b[2J"), R"("\x1b[2J")");
  EXPECT_EQ(quote(std::string_view("a\0z", 3)), R"("a\x00z")");
}

TEST(Quote, EscapesOnlyTheBytesThatAreNotUtf8) {
  EXPECT_EQ(quote("caf\xe9.jpg"), R"("caf\xe9.jpg")");
  EXPECT_EQ(quote("caf\xe9"), R"("caf\xe9")");
  EXPECT_EQ(quote("\xff\xfe"), R"("\xff\xfe")");
  EXPECT_EQ(quote("\x80z\xe7\x8c"), R"("\x80z\xe7\x8c")");
  EXPECT_EQ(quote("\xf0é\xc0\xaf\xed\xa0\x80"), R"("\xf0é\xc0\xaf\xed\xa0\x80")");
}

TEST(Quote, TurnsAnyBytesIntoUtf8WithoutControlCharacters) {
  Random random{7};
  for (int trial = 0; trial < 20000; ++trial) {
    std::vector<char> text(random.bits() % 9);
    std::ranges::generate(text, [&] { return static_cast<char>(random.bits()); });
    const std::string quoted = quote({text.data(), text.size()});
    ASSERT_NO_THROW(static_cast<void>(Json(quoted).dump())) << quoted;
    ASSERT_TRUE(std::ranges::none_of(quoted, [](unsigned char c) { return c < 32 || c == 127; }));
  }
}

TEST(Quote, CutsALongListShort) {
  const std::vector<std::string> names = {"a", "b", "c"};
  EXPECT_EQ(quote_all(names, 3), R"("a", "b", "c")");
  EXPECT_EQ(quote_all(names, 2), R"("a", "b", ...)");
  EXPECT_EQ(quote_all(std::vector<std::string>()), "none");
}

TEST(HumanBytes, ShowsAtMostThreeDigits) {
  EXPECT_EQ(human_bytes(0), "0 B");
  EXPECT_EQ(human_bytes(999), "999 B");
  EXPECT_EQ(human_bytes(1500), "1.5 kB");
  EXPECT_EQ(human_bytes(99'990), "100 kB");
  EXPECT_EQ(human_bytes(999'999), "1.0 MB");
  EXPECT_EQ(human_bytes(UINT64_MAX), "18.4 EB");
}

TEST(Json, RefusesNestingPastTheLimitWithoutRecursing) {
  EXPECT_EQ(dump_json(parse_json(nested(64), "it")), nested(64));
  for (const std::size_t depth : {65U, 200000U}) {
    EXPECT_TRUE(throws<std::invalid_argument>("it is nested more than 64 levels",
                                              [&] { parse_json(nested(depth), "it"); }));
  }
}

TEST(Json, CountsNoBracketsInsideText) {
  const std::string text = "\\\"" + std::string(100, '[');
  EXPECT_EQ(parse_json(dump_json({text, text}), "it"), Json({text, text}));
}

TEST(Json, NamesWhatHasBadSyntax) {
  using namespace std::string_view_literals;
  for (const auto text : {""sv, "{"sv, "1e999"sv, "\"\xff\""sv, "{} x"sv, "{}\0x"sv}) {
    EXPECT_TRUE(throws<std::invalid_argument>("metadata is not valid JSON", [&] {
      parse_json(text, "metadata");
    })) << quote(text);
  }
}

TEST(Json, ConvertsOptionsStrictly) {
  int count = 0;
  bool flag = false;
  EXPECT_TRUE(throws<WrongType>("n must be an integer", [&] { read_json(1.5, "n", count); }));
  EXPECT_TRUE(throws<WrongType>("true or false", [&] { read_json(1, "flag", flag); }));
  EXPECT_TRUE(
      throws<std::invalid_argument>("out of range", [&] { read_json(1U << 31U, "n", count); }));
  const Json object = {{"n", 3}, {"typo", 1}};
  JsonMembers members(object, "it");
  members("n", count);
  EXPECT_EQ(count, 3);
  EXPECT_TRUE(throws<std::invalid_argument>("typo", [&] { members.refuse_unknown(); }));
}

}  // namespace
}  // namespace dlcache::test
