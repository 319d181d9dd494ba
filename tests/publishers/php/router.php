<?php
// For PHP's own server: what WordPress's rewrite rules do on Apache, and an access log.

register_shutdown_function(function (string $uri) {
    $line = http_response_code() . ' ' . getenv('WORDPRESS_ORIGIN') . "$uri\n";
    file_put_contents(getenv('WORDPRESS_FOLDER') . '/requests.log', $line, FILE_APPEND);
}, $_SERVER['REQUEST_URI']);

$path = rawurldecode(explode('?', $_SERVER['REQUEST_URI'])[0]);
if (preg_match('~^/wp-content/uploads/[\w/-]+\.png$~', $path)) {
    header('Content-Type: image/png');
    readfile(getenv('WORDPRESS_FOLDER') . $path);
} elseif ($path !== '/' && file_exists($_SERVER['DOCUMENT_ROOT'] . $path)) {
    return false;
} else {
    $_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
    unset($_SERVER['PATH_INFO']);
    require $_SERVER['DOCUMENT_ROOT'] . '/index.php';
}
