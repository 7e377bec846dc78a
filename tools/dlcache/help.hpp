// Lays out `--help`. The manual's command reference is generated from this layout.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace dlcache::cli {

/// Prints the same text under every version of CLI11, whose own layout varies. The parts are:
/// - the "Usage:" line, and the paragraphs of the description;
/// - groups, each under a heading that ends in a colon. An entry has its names on one line, which
///   is indented by two spaces, and its text on the next lines, which are indented by six;
/// - the footer, unchanged.
///
/// The first paragraph of a subcommand's description is also its entry in the list of commands.
class Help final : public CLI::FormatterBase {
 public:
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override;
};

}  // namespace dlcache::cli
