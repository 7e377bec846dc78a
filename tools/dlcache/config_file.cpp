#include "config_file.hpp"

#include <yaml-cpp/yaml.h>

#include "dlcache/dataset.hpp"
#include "sources/paths.hpp"
#include "sources/settings.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache::cli {
namespace {

constexpr std::uint64_t kMaxJsonBytes = 64'000'000;
/// Values, and the bytes of their text.
constexpr std::size_t kMaxExpansion = 1'000'000;

Json scalar_of(const YAML::Node& node) {
  const std::string& text = node.Scalar();
  if (node.Tag() == "!" || node.Tag() == "tag:yaml.org,2002:str") {  // "!" marks quotes.
    return text;
  }
  const std::string word = lower_case(text);
  const bool yes = word == "true" || word == "yes" || word == "on";
  if (yes || word == "false" || word == "no" || word == "off") {
    return yes;
  }
  const auto digits = std::string_view(text).substr(text.starts_with('+') ? 1 : 0);
  if (const auto whole = parse_number<std::int64_t>(digits)) {
    return *whole;
  }
  if (const auto large = parse_number<std::uint64_t>(digits)) {
    return *large;
  }
  const auto number = parse_number<double>(digits);
  return number && std::isfinite(*number) ? Json(*number) : Json(text);
}

class YamlReader {
 public:
  explicit YamlReader(Path path) : path_(std::move(path)) {}

  Json read() { return convert(load_yaml(path_), 1); }

 private:
  void spend(const YAML::Node& node) {
    spent_ += 1 + node.Scalar().size();
    if (spent_ > kMaxExpansion) {
      fail("{} expands beyond the limit of {}", quote(path_.native()), human_bytes(kMaxExpansion));
    }
  }

  Json convert(const YAML::Node& node, int depth) {
    spend(node);
    if (depth > kMaxJsonDepth) {  // So is an alias that holds itself.
      fail_at(path_, node.Mark().line + 1, "it is nested too deeply");
    }
    if (node.IsSequence()) {
      Json list = Json::array();
      for (const YAML::Node& item : node) {
        list.push_back(convert(item, depth + 1));
      }
      return list;
    }
    if (node.IsMap()) {
      Json object = Json::object();
      for (const auto& entry : node) {
        spend(entry.first);
        if (entry.first.Scalar() == "<<") {
          fail_at(path_, entry.first.Mark().line + 1,
                  "YAML merge keys (<<) are not supported. Write the entries out in full");
        }
        object[entry.first.Scalar()] = convert(entry.second, depth + 1);
      }
      return object;
    }
    return node.IsScalar() ? scalar_of(node) : Json();
  }

  Path path_;
  std::size_t spent_ = 0;
};

}  // namespace

Json read_config_file(const Path& path) {
  try {
    Json config = extension_of(path) == ".json"
                      ? parse_json(read_text(path, kMaxJsonBytes), quote(path.native()))
                      : YamlReader(path).read();
    if (!config.is_object()) {
      fail("{} is not a loader configuration. It must be a mapping with keys such as `transforms`",
           quote(path.native()));
    }
    return config;
  } catch (const Error& error) {
    throw std::invalid_argument(error.what());
  }
}

std::optional<std::string> choose_split(const Path& cache, const std::optional<std::string>& given,
                                        const Json& config) {
  if (given) {
    return given;
  }
  if (const Json dataset = config.value("dataset", Json()); dataset.contains("split")) {
    const Json& named = dataset["split"];
    const Json& split = named.is_array() && !named.empty() ? named[0] : named;
    if (split.is_null()) {
      return std::nullopt;
    }
    return split.is_string() ? split.get<std::string>() : dump_json(split);
  }
  const auto splits = Dataset(cache, {std::nullopt, CacheMode::disk}).splits();
  return std::ranges::count(splits, "train") > 0 ? std::optional<std::string>("train")
                                                 : std::nullopt;
}

}  // namespace dlcache::cli
