// The workloads of `npm run bench -- advisor`, and the indexes that the advisor is measured against. They were fixed
// before the advisor was written. Changing them to suit its advice would void the benchmark.

/** The primary keys that pgbench's built-in script needs. The benchmark creates pgbench's tables without them. */
export const PGBENCH_INDEXES = [
  'alter table pgbench_branches add primary key (bid)',
  'alter table pgbench_tellers add primary key (tid)',
  'alter table pgbench_accounts add primary key (aid)',
];

export type ShopRows = Record<'customers' | 'products' | 'orders' | 'items' | 'reviews', number>;

/** At a size of 1, two million rows in all. */
export function shopRows(size: number): ShopRows {
  const rows = (count: number): number => Math.round(count * size);
  return {
    customers: rows(100_000),
    products: rows(20_000),
    orders: rows(300_000),
    items: rows(900_000),
    reviews: rows(150_000),
  };
}

const CATEGORIES = 200;
const SUPPLIERS = 500;
const CITIES = 2000;
const DAYS = 1000;

/** A shop with its primary keys and no other index, as an ORM leaves it. */
export function shopTables({ customers, products, orders, items, reviews }: ShopRows): string[] {
  const any = (count: number): string => `1 + floor(random() * ${count})::int`;
  const moment = `timestamptz '2023-01-01' + random() * interval '${DAYS} days'`;
  const table = (name: string, count: number, columns: string): string[] => [
    `create table ${name} as select id, ${columns} from generate_series(1, ${count}) id`,
    `alter table ${name} add primary key (id)`,
  ];
  return [
    'select setseed(0.42)',
    ...table('categories', CATEGORIES, `'category ' || id as name`),
    ...table('suppliers', SUPPLIERS, `'supplier ' || id as name, ${any(40)} as country_id`),
    ...table(
      'customers',
      customers,
      `'customer' || id || '@example.com' as email, md5(id::text) as name, ${any(CITIES)} as city_id,
        ${moment} as joined_at`,
    ),
    ...table(
      'products',
      products,
      `'SKU-' || id as sku, md5(id::text) as name, ${any(CATEGORIES)} as category_id, ${any(SUPPLIERS)} as supplier_id,
        (random() * 200)::numeric(8, 2) as price`,
    ),
    ...table(
      'orders',
      orders,
      `${any(customers)} as customer_id, ${moment} as placed_at, ${any(50)} as store_id,
        (array['new', 'paid', 'shipped', 'delivered', 'returned'])[${any(5)}] as status,
        (random() * 900)::numeric(8, 2) as total`,
    ),
    ...table(
      'order_items',
      items,
      `${any(orders)} as order_id, ${any(products)} as product_id, ${any(5)} as quantity,
        (random() * 200)::numeric(8, 2) as price`,
    ),
    ...table(
      'payments',
      orders,
      `${any(orders)} as order_id, 'PAY-' || id as reference, (random() * 900)::numeric(8, 2) as amount,
        ${moment} as paid_at`,
    ),
    ...table(
      'shipments',
      orders,
      `${any(orders)} as order_id, 'TRK-' || id as tracking, ${any(8)} as carrier_id, ${moment} as shipped_at`,
    ),
    ...table(
      'reviews',
      reviews,
      `${any(products)} as product_id, ${any(customers)} as customer_id, ${any(5)} as rating,
        md5(id::text) as body, ${moment} as written_at`,
    ),
    'vacuum analyze',
  ];
}

/** Builds one round, which has each statement once. `pick` returns an integer from 1 to its argument. */
export function shopStatements(rows: ShopRows, pick: (most: number) => number): string[] {
  const customer = pick(rows.customers);
  const product = pick(rows.products);
  const order = pick(rows.orders);
  const day = new Date(Date.UTC(2023, 0, pick(DAYS - 7))).toISOString().slice(0, 10);
  const from = `timestamptz '${day}'`;
  return [
    `select o.id, o.placed_at, o.total from customers c join orders o on o.customer_id = c.id
      where c.email = 'customer${customer}@example.com' order by o.placed_at desc limit 10`,
    `select p.name, i.quantity, i.price from order_items i join products p on p.id = i.product_id
      where i.order_id = ${order}`,
    `select o.id, sum(i.quantity * i.price) from orders o join order_items i on i.order_id = o.id
      where o.customer_id = ${customer} group by o.id`,
    `select c.name, o.status, s.shipped_at from shipments s join orders o on o.id = s.order_id
      join customers c on c.id = o.customer_id where s.tracking = 'TRK-${order}'`,
    `select o.id, o.total, c.email from payments y join orders o on o.id = y.order_id
      join customers c on c.id = o.customer_id where y.reference = 'PAY-${order}'`,
    `select o.id, o.total - coalesce(sum(y.amount), 0) from orders o left join payments y on y.order_id = o.id
      where o.customer_id = ${customer} group by o.id`,
    `select o.id, s.tracking from orders o left join shipments s on s.order_id = o.id
      where o.customer_id = ${customer} and o.status in ('paid', 'shipped')`,
    `select r.rating, r.body, c.name from reviews r join customers c on c.id = r.customer_id
      where r.product_id = ${product} order by r.written_at desc limit 5`,
    `select p.name, r.rating from reviews r join products p on p.id = r.product_id where r.customer_id = ${customer}`,
    `select p.id, p.name, avg(r.rating) from products p left join reviews r on r.product_id = p.id
      where p.category_id = ${pick(CATEGORIES)} group by p.id order by 3 desc nulls last limit 20`,
    `select sum(i.quantity) from products p join order_items i on i.product_id = p.id where p.sku = 'SKU-${product}'`,
    `select s.name, p.name, sum(i.quantity) from suppliers s join products p on p.supplier_id = s.id
      join order_items i on i.product_id = p.id where s.id = ${pick(SUPPLIERS)} group by s.name, p.name`,
    `select o.id, c.name, o.total from orders o join customers c on c.id = o.customer_id
      where o.store_id = ${pick(50)} and o.placed_at >= ${from} and o.placed_at < ${from} + interval '7 days'`,
    `select o.id, c.email from orders o join customers c on c.id = o.customer_id
      where o.store_id = ${pick(50)} order by o.placed_at desc limit 20`,
    `select c.id, count(*), sum(o.total) from customers c join orders o on o.customer_id = c.id
      where c.city_id = ${pick(CITIES)} group by c.id`,
    `select distinct g.name from orders o join order_items i on i.order_id = o.id join products p on p.id = i.product_id
      join categories g on g.id = p.category_id where o.customer_id = ${customer}`,
    `select other.product_id, count(*) from order_items i join order_items other on other.order_id = i.order_id
      where i.product_id = ${product} and other.product_id <> i.product_id group by 1 order by 2 desc limit 5`,
    `select c.id, c.email from customers c where c.city_id = ${pick(CITIES)}
      and not exists (select from reviews r where r.customer_id = c.id)`,
    `select s.carrier_id, count(*), sum(o.total) from shipments s join orders o on o.id = s.order_id
      where s.shipped_at >= ${from} and s.shipped_at < ${from} + interval '1 day' group by 1`,
    `update orders o set status = 'shipped' from shipments s where s.order_id = o.id and s.tracking = 'TRK-${order}'`,
  ];
}

/** Every column that the statements look up or join by, with the sort column behind it where they page. */
export const SHOP_INDEXES = [
  'customers (email)',
  'customers (city_id)',
  'products (sku)',
  'products (category_id)',
  'products (supplier_id)',
  'orders (customer_id, placed_at)',
  'orders (store_id, placed_at)',
  'order_items (order_id)',
  'order_items (product_id)',
  'payments (order_id)',
  'payments (reference)',
  'shipments (order_id)',
  'shipments (tracking)',
  'shipments (shipped_at)',
  'reviews (product_id, written_at)',
  'reviews (customer_id)',
].map((index) => `create index on ${index}`);
