// A transform lists its parameters once. That list reads them from JSON, writes them to JSON, and
// gives the transform's Python class its signature.
#pragma once

#include "base/json.hpp"
#include "dlcache/transforms.hpp"

namespace dlcache {

template <>
struct Names<transforms::Interpolation> {
  static constexpr std::array kAll = {"nearest", "nearest-exact", "bilinear",
                                      "bicubic", "lanczos",       "random"};
};

template <>
struct Names<transforms::PaddingMode> {
  static constexpr std::array kAll = {"constant", "edge", "reflect", "symmetric"};
};

/// Returns the Python annotation of the values that `read_json` accepts for a T.
template <typename T>
std::string python_type() {
  if constexpr (std::is_same_v<T, bool>) {
    return "bool";
  } else if constexpr (std::is_arithmetic_v<T>) {
    return std::is_integral_v<T> ? "int" : "float";
  } else if constexpr (std::is_same_v<T, std::string>) {
    return "str";
  } else if constexpr (std::is_enum_v<T>) {
    return "str | enum.Enum";
  } else {
    const std::string item = python_type<typename T::value_type>();
    if constexpr (requires(T value) { value.has_value(); }) {
      return item + " | None";
    } else if constexpr (requires(T value) { value.push_back(0); }) {
      return item + " | Sequence[" + item + "]";
    } else {
      return "Sequence[" + item + "]";
    }
  }
}

/// Takes a transform's parameters in the order of its Python signature. A parameter's default is
/// the one in the transform's struct. `type` replaces the annotation that its C++ type would give.
class Parameters {
 public:
  struct Entry {
    std::string name;
    std::string type;
    bool is_required = false;
    bool is_keyword_only = false;
  };

  /// `members` does the reading or writing, and must outlive this.
  explicit Parameters(JsonMembers& members) : members_(&members) {}

  template <typename T>
  void required(const char* name, T& value, const std::string& type = python_type<T>()) {
    entries_.push_back({name, type, true, keyword_only_});
    members_->required(name, value);
  }

  template <typename T>
  void optional(const char* name, T& value, const std::string& type = python_type<T>()) {
    entries_.push_back({name, type, false, keyword_only_});
    (*members_)(name, value);
  }

  /// Lists the parameter "transforms" of a transform that holds others.
  void nested(std::vector<Transform>& transforms, const char* type = "Sequence[Transform]");
  /// Makes the parameters that follow keyword-only in Python.
  void keyword_only() { keyword_only_ = true; }
  /// Lets Python pass torchvision's `inplace`, which makes no difference here.
  void ignore_inplace() { entries_.push_back({"inplace", "bool", false, keyword_only_}); }

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  JsonMembers* members_;
  std::vector<Entry> entries_;
  bool keyword_only_ = false;
};

}  // namespace dlcache
