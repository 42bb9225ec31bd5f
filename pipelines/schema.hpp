// Descriptions that are made from the tables of keys, so that they cannot differ from what is read.
#pragma once

#include <string>

namespace fovea {

std::string schema_text();     // a JSON Schema of deployments
std::string openapi_text();    // of the HTTP API
std::string reference_text();  // the manual's page of keys

}  // namespace fovea
