<?php
// Does an editor's work through WordPress's own functions: php editor.php ACTION, JSON in and out.

$editor_action = $argv[1];
define('WP_INSTALLING', $editor_action === 'install');
$_SERVER['HTTP_HOST'] = substr(getenv('WORDPRESS_ORIGIN'), strlen('http://'));
require getenv('WORDPRESS_CORE') . '/wp-load.php';
require_once ABSPATH . 'wp-admin/includes/upgrade.php';
add_filter('wp_die_handler', fn() => fn($why) => throw new Exception(print_r($why, true)));
kses_remove_filters();
echo json_encode($editor_action(json_decode(stream_get_contents(STDIN))));

function or_fail($result)
{
    return is_wp_error($result) ? throw new Exception($result->get_error_message()) : $result;
}

function install(object $site): void
{
    wp_install($site->name, 'admin', 'admin@news.example', true, '', wp_generate_password());
    $options = [
        'template' => $site->theme,
        'stylesheet' => $site->theme,
        'timezone_string' => $site->zone,
        'page_comments' => 1,
        'comments_per_page' => 5,
        'ping_sites' => '',
        'default_pingback_flag' => 0,
    ];
    foreach ($options as $name => $value) {
        update_option($name, $value);
    }
}

function furnish(object $site): void
{
    foreach (get_posts(['post_type' => ['post', 'page'], 'post_status' => 'any']) as $sample) {
        wp_delete_post($sample->ID, true);
    }
    foreach ($site->staff as $number => $name) {
        or_fail(wp_insert_user([
            'user_login' => "writer$number",
            'user_pass' => wp_generate_password(),
            'display_name' => $name,
            'role' => 'author',
        ]));
    }
    $menu = or_fail(wp_create_nav_menu('Main'));
    set_theme_mod('nav_menu_locations', ['primary' => $menu]);
    $link = fn($type, $object, $id) => or_fail(wp_update_nav_menu_item($menu, 0, [
        'menu-item-type' => $type,
        'menu-item-object' => $object,
        'menu-item-object-id' => $id,
        'menu-item-status' => 'publish',
    ]));
    foreach ($site->sections as $section) {
        $link('taxonomy', 'category', wp_create_category($section));
    }
    foreach ($site->pages as $page) {
        $link('post_type', 'page', or_fail(wp_insert_post([
            'post_type' => 'page',
            'post_status' => 'publish',
            'post_author' => 1,
            'post_name' => $page->slug,
            'post_title' => $page->title,
            'post_content' => $page->content,
        ], true)));
    }
}

function publish(object $order): array
{
    global $wp_rewrite;
    $wp_rewrite->set_permalink_structure($order->permalinks);
    $ids = array_map('save', $order->posts);
    delete_option('rewrite_rules');  // the next request makes them anew
    $all = get_posts(['numberposts' => -1, 'fields' => 'ids']);
    return ['ids' => $ids, 'permalinks' => array_combine($all, array_map('get_permalink', $all))];
}

function save(object $post): int
{
    $fields = [
        'post_name' => $post->slug,
        'post_date' => $post->date,
        'post_date_gmt' => $post->date_gmt,
        'post_category' => [get_cat_ID($post->section)],
    ];
    if ($post->id) {
        return or_fail(wp_update_post(['ID' => $post->id] + $fields, true));
    }
    $fields += [
        'post_status' => 'publish',
        'post_title' => $post->title,
        'post_author' => username_exists("writer$post->author"),
        'post_password' => $post->password,
        'tags_input' => $post->tags,
    ];
    $picture = $post->caption ? upload($post, $fields['post_author']) : 0;
    $id = or_fail(wp_insert_post($fields + ['post_content' => $post->content], true));
    if ($picture) {
        illustrate($id, $picture, $post);
    }
    if ($post->sticky) {
        stick_post($id);
    }
    foreach ($post->comments as $number => $comment) {
        $written = gmdate('Y-m-d H:i:s', min(time(), strtotime($post->date_gmt) + 420 * ($number + 1)));
        wp_insert_comment([
            'comment_post_ID' => $id,
            'comment_author' => $comment->author,
            'comment_content' => $comment->text,
            'comment_date' => get_date_from_gmt($written),
            'comment_date_gmt' => $written,
        ]);
    }
    return $id;
}

function update(object $fields): int
{
    return or_fail(wp_update_post((array) $fields, true));
}

function comment(object $comment): int
{
    return wp_insert_comment([
        'comment_post_ID' => $comment->id,
        'comment_author' => 'A reader',
        'comment_content' => $comment->text,
    ]);
}

function change_theme(object $site): void
{
    switch_theme($site->theme);
}

function upload(object $post, int $author): int
{
    $name = 'img-' . substr(md5($post->title), 0, 6);
    $file = wp_upload_dir($post->date)['path'] . "/$name.png";
    imagepng(imagecreatetruecolor(140, 90), $file);
    $picture = or_fail(wp_insert_attachment([
        'post_title' => $name,
        'post_excerpt' => $post->caption,
        'post_author' => $author,
        'post_mime_type' => 'image/png',
        'post_date' => $post->date,
        'post_date_gmt' => $post->date_gmt,
    ], $file, 0, true));
    wp_generate_attachment_metadata($picture, $file);
    return $picture;
}

// Puts the picture above the text, linked to its attachment page, without counting as an edit.
function illustrate(int $id, int $picture, object $post): void
{
    global $wpdb;
    wp_update_post(['ID' => $picture, 'post_parent' => $id]);
    $figure = sprintf(
        '<!-- wp:image {"id":%1$d,"linkDestination":"attachment"} --><figure class="wp-block-image">'
        . '<a href="%2$s"><img src="%3$s" alt="" class="wp-image-%1$d"/></a>'
        . '<figcaption class="wp-element-caption">%4$s</figcaption></figure><!-- /wp:image -->',
        $picture,
        get_attachment_link($picture),
        wp_get_attachment_url($picture),
        $post->caption,
    );
    $wpdb->update($wpdb->posts, ['post_content' => "$figure\n\n$post->content"], ['ID' => $id]);
    clean_post_cache($id);
}
