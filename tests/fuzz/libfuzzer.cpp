// libFuzzer's entry points. Changing bytes mostly breaks a text's syntax, so half of the changes to
// JSON are made to its values.
#include <array>

#include "base/json.hpp"
#include "base/random.hpp"
#include "fuzz/fuzzer.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

namespace dlcache::fuzz {
namespace {

std::vector<Json*> values_in(Json& root) {
  std::vector<Json*> values = {&root};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (Json& parent = *values[i]; parent.is_structured()) {
      for (Json& child : parent) {
        values.push_back(&child);
      }
    }
  }
  return values;
}

Json odd_value(Random& random) {
  constexpr std::array kReals = {0.0, 0.5, 1.0, 1e-320, 1e-30, 1e-7, 90.0, 1e9, 4e38, 1.7e308};
  const std::int64_t sign = random.below(4) == 0 ? -1 : 1;
  switch (random.below(6)) {
    case 0:
    case 1:
      return random.below(20) - 2;
    case 2:
      return sign * ((std::int64_t{1} << random.below(63)) - random.below(2));
    case 3:
    case 4:
      return static_cast<double>(sign) * kReals.at(random.bits() % kReals.size());
    default:
      return Json::parse(R"([null, true, false, "", [], {}, 9223372036854775807,
                             -9223372036854775808, 18446744073709551615])")[random.bits() % 9];
  }
}

void change_a_value(Json& root, Random& random) {
  const std::vector<Json*> values = values_in(root);
  Json& value = *values[random.bits() % values.size()];
  Json other = *values[random.bits() % values.size()];
  const std::int64_t how = random.below(4);
  if (!value.is_structured() || value.empty()) {
    value = how == 0 ? std::move(other) : odd_value(random);
    return;
  }
  const auto child = std::next(value.begin(), random.below(std::ssize(value)));
  if (how == 0) {
    value.erase(child);
  } else if (value.is_array()) {
    value.insert(child, how == 1 ? Json(*child) : std::move(other));
  } else if (other.is_object()) {
    value.update(other);
  }
}

}  // namespace
}  // namespace dlcache::fuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
  dlcache::Random random{seed};
  dlcache::Json json;
  if (size > 0 && data[0] == '{' && random.below(2) == 0 &&
      dlcache::fuzz::passes<std::invalid_argument>(
          [&] { json = dlcache::parse_json({data, size}, "it"); })) {
    dlcache::fuzz::change_a_value(json, random);
    if (const std::string text = dlcache::dump_json(json); text.size() <= room) {
      return text.copy(data, room);
    }
  }
  return LLVMFuzzerMutate(data, size, room);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  dlcache::fuzz::accepts({data, size});
  return 0;
}
