// The lens of each view. They take checked options, and read the shapes of all samples once.
#pragma once

#include "dlcache/views.hpp"
#include "store/selection.hpp"

namespace dlcache {

std::unique_ptr<Lens> make_lens(const Selection& beneath, const views::Windows& options);
std::unique_ptr<Lens> make_lens(const Selection& beneath, const views::RandomWindows& options);
std::unique_ptr<Lens> make_lens(const Selection& beneath, const views::Clips& options);

using Sides = std::array<std::int64_t, 2>;

/// The height and width of all of a sample's images and masks, if it has any. Throws Error, naming
/// the sample, if they differ.
std::optional<Sides> sides_of(const Selection& selection, std::int64_t index);

}  // namespace dlcache
