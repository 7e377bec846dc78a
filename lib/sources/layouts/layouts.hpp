// The annotated layouts.
//
// Each `find` returns the files or folders by which it recognises `request.path`, and none if it
// does not. Every `find` runs on every source, so it opens only a few files, however many there
// are.
//
// Each `read` fills the listing, and calls its `explain` for the files that it has taken into
// account. It throws Error if the dataset as a whole cannot be read, or Refusal if options would
// help.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

std::vector<Path> find_coco(const Request& request);
void read_coco(const Request& request, Listing& listing);

std::vector<Path> find_csv(const Request& request);
void read_csv(const Request& request, Listing& listing);

std::vector<Path> find_cvat(const Request& request);
void read_cvat(const Request& request, Listing& listing);

std::vector<Path> find_deeplabcut(const Request& request);
void read_deeplabcut(const Request& request, Listing& listing);

std::vector<Path> find_frames(const Request& request);
void read_frames(const Request& request, Listing& listing);

std::vector<Path> find_labelme(const Request& request);
void read_labelme(const Request& request, Listing& listing);

std::vector<Path> find_masks(const Request& request);
void read_masks(const Request& request, Listing& listing);

std::vector<Path> find_voc(const Request& request);
void read_voc(const Request& request, Listing& listing);

std::vector<Path> find_yolo(const Request& request);
void read_yolo(const Request& request, Listing& listing);

}  // namespace dlcache
