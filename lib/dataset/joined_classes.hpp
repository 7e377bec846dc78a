// Joins the classes of several caches by name, and decides which of their fields are renumbered.
#pragma once

#include <memory>
#include <set>
#include <span>

#include "dlcache/dataset.hpp"
#include "store/manifest.hpp"
#include "store/renumbering.hpp"

namespace dlcache {

class JoinedClasses {
 public:
  /// `fields` names the fields that are kept, which all `parts` have. The manifests must outlive
  /// this. Throws std::invalid_argument where the result would be a guess.
  JoinedClasses(std::span<const Manifest* const> parts, std::span<const std::string> fields,
                const ConcatOptions& options);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// Returns the fields whose values are renumbered in any part.
  [[nodiscard]] const std::set<std::string>& renumbered() const { return renumbered_; }

  /// Returns how a field of a part is renumbered, or null if it is read as it is stored.
  [[nodiscard]] std::shared_ptr<const Renumbering> renumbering(std::size_t part,
                                                               const Field& field) const;

 private:
  void join_names(bool may_add);
  [[nodiscard]] bool keeps_numbers() const;
  [[nodiscard]] bool holds_classes(const std::string& field,
                                   std::span<const std::string> kept) const;
  void check_renumbered(const std::string& field) const;

  std::vector<const Manifest*> parts_;
  std::vector<std::string> names_;
  /// For each part, this has the joined number of each of its classes.
  std::vector<std::vector<std::int64_t>> numbers_;
  std::set<std::string> renumbered_;
};

}  // namespace dlcache
