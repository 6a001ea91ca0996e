cmake_minimum_required(VERSION 3.13)
project(engine C)
find_package(qvm 0.1 REQUIRED)

add_executable(engine engine.c)
target_link_libraries(engine qvm::qvm)

add_executable(engine-static engine.c)
target_link_libraries(engine-static qvm::static)
