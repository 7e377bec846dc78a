// Parses and prints JSON, and reads an object's members as typed options.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/names.hpp"

namespace dlcache {

using Json = nlohmann::json;

inline constexpr int kMaxJsonDepth = 64;

/// Throws std::invalid_argument, naming `what`, for bad syntax or nesting past `max_depth`.
Json parse_json(std::string_view text, std::string_view what, int max_depth = kMaxJsonDepth);

/// Returns the JSON text. Bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const Json& value, int indent = -1);

/// Thrown for a JSON value of the wrong type. Python raises it as TypeError.
class WrongType : public std::invalid_argument {
 public:
  WrongType(std::string_view name, std::string_view expected, const Json& found);

  /// Returns a copy of this error whose message starts with `place`.
  [[nodiscard]] WrongType within(std::string_view place) const {
    return WrongType(fmt::format("{}: {}", place, what()));
  }

 private:
  explicit WrongType(const std::string& message) : std::invalid_argument(message) {}
};

template <typename T>
bool integer_fits(const Json& integer) {
  return integer.is_number_unsigned() ? std::in_range<T>(integer.get<std::uint64_t>())
                                      : std::in_range<T>(integer.get<std::int64_t>());
}

/// Converts `json` to T strictly: a number is not a bool, and a fraction is not an integer. A list
/// also accepts a single value, and null as the empty list.
template <typename T>
void read_json(const Json& json, std::string_view name, T& value) {
  const auto expect = [&](bool holds, std::string_view expected) {
    if (!holds) {
      throw WrongType(name, expected, json);
    }
  };
  if constexpr (std::is_same_v<T, Json>) {
    value = json;
  } else if constexpr (std::is_same_v<T, bool>) {
    expect(json.is_boolean(), "true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_integral_v<T>) {
    expect(json.is_number_integer(), "an integer");
    if (!integer_fits<T>(json)) {
      reject("{} is out of range: {}", name, dump_json(json));
    }
    value = json.get<T>();
  } else if constexpr (std::is_floating_point_v<T>) {
    expect(json.is_number(), "a number");
    value = json.get<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    expect(json.is_string(), "a string");
    value = json.get<std::string>();
  } else if constexpr (std::is_enum_v<T>) {
    expect(json.is_string(), "a string");
    value = parse_name<T>(json.get_ref<const std::string&>(), name);
  } else if constexpr (requires { value.has_value(); }) {
    value.reset();
    if (!json.is_null()) {
      read_json(json, name, value.emplace());
    }
  } else if constexpr (requires { value.emplace_back(); }) {
    value.clear();
    if (json.is_array()) {
      for (const Json& item : json) {
        read_json(item, name, value.emplace_back());
      }
    } else if (!json.is_null()) {
      read_json(json, name, value.emplace_back());
    }
  } else {
    expect(json.is_array() && json.size() == value.size(), fmt::format("{} values", value.size()));
    for (std::size_t i = 0; i < value.size(); ++i) {
      read_json(json[i], name, value[i]);
    }
  }
}

/// Walks the members of a structure to read them from a JSON object or to write them to one, so
/// that a single list of names serves both ways.
class JsonMembers {
 public:
  /// Makes a JsonMembers that writes.
  JsonMembers() = default;

  /// Makes a JsonMembers that reads `object`, which must outlive it.
  JsonMembers(const Json& object, std::string_view what);

  /// When reading, an absent member keeps its value.
  template <typename T>
  void operator()(const char* name, T& value) {
    if (source_ == nullptr) {
      written_[name] = write(value);
    } else if (const auto found = source_->find(name); found != source_->end()) {
      known_.insert(name);
      read_json(*found, name, value);
    }
  }

  template <typename T>
  void required(const char* name, T& value) {
    if (source_ != nullptr && !source_->contains(name)) {
      reject("{} is missing the required entry {}", what_, quote(name));
    }
    (*this)(name, value);
  }

  /// Throws if the object has a member that was not walked.
  void refuse_unknown() const;

  [[nodiscard]] bool reading() const { return source_ != nullptr; }
  [[nodiscard]] const Json& written() const { return written_; }

 private:
  template <typename T>
  static Json write(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return name_of(value);
    } else if constexpr (requires { value.has_value(); }) {
      return value ? write(*value) : Json();
    } else if constexpr (requires(T list) { list.emplace_back(); } && !std::is_same_v<T, Json>) {
      Json list = Json::array();
      for (const auto& item : value) {
        list.push_back(write(item));
      }
      return list;
    } else {
      return value;
    }
  }

  const Json* source_ = nullptr;
  std::string what_;
  std::set<std::string> known_;
  Json written_ = Json::object();
};

}  // namespace dlcache
