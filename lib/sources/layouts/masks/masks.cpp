// Images, and a mask for each.
#include "sources/layouts/layout.hpp"
#include "sources/layouts/masks/mask_pairs.hpp"
#include "sources/layouts/masks/mask_reader.hpp"
#include "sources/paths.hpp"

namespace dlcache {
namespace {

std::vector<Path> find_masks(const Request& request) {
  if (!is_folder(request.path) || request.options.labels ||
      (request.options.format && (request.options.images || request.options.masks))) {
    return {};
  }
  MaskPlaces places(request, kMaskRole);
  const std::vector<MaskRule> rules = find_mask_rules(places);
  const auto holds = [&](const MaskRule& rule) { return !apply_rule(rule, places).pairs.empty(); };
  const bool found =
      std::ranges::any_of(rules, &MaskRule::is_conventional) || std::ranges::any_of(rules, holds);
  return found ? std::vector{request.path} : std::vector<Path>();
}

void read_masks(const Request& request, Listing& listing) {
  read_paired_images(request, kMaskRole, listing);
}

}  // namespace

Layout masks_layout() {
  return {.find = find_masks,
          .read = read_masks,
          .sign = "a mask for each image",
          .options = {"--images", "--splits", "--masks", "--mask-colors", "--mask-threshold"},
          .if_not_found = Layout::IfNotFound::read_if_paths_are_given,
          .needs_folder = true};
}

}  // namespace dlcache
