// The annotated layouts. Each `find` returns the files or folders by which it recognises `path`,
// and none if it does not. Each `read` throws Error if the dataset as a whole cannot be read.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

std::vector<Path> find_coco(const Path& path);
void read_coco(const Request& request, Listing& listing);

std::vector<Path> find_csv(const Path& path);
void read_csv(const Request& request, Listing& listing);

std::vector<Path> find_deeplabcut(const Path& path);
void read_deeplabcut(const Request& request, Listing& listing);

std::vector<Path> find_frames(const Path& path);
void read_frames(const Request& request, Listing& listing);

std::vector<Path> find_masks(const Path& path);
void read_masks(const Request& request, Listing& listing);

std::vector<Path> find_voc(const Path& path);
void read_voc(const Request& request, Listing& listing);

std::vector<Path> find_yolo(const Path& path);
void read_yolo(const Request& request, Listing& listing);

}  // namespace dlcache
